#!/bin/sh
# Loads and searches a table with the tools that Doris's users have. Only the file with the CREATE TABLE differs.
set -eu
cd "$(dirname "$0")"
: "${FE_HOST:=127.0.0.1}" "${QUERY_PORT:=9030}" "${HTTP_PORT:=8030}" "${DB_USER:=root}" "${MYSQL_PWD:=}"

sql() { mariadb --host="$FE_HOST" --port="$QUERY_PORT" --user="$DB_USER" --comments --table "$@"; }
http() { curl --silent --show-error --location-trusted --user "$DB_USER:$MYSQL_PWD" "$@"; }

sql -e 'CREATE DATABASE IF NOT EXISTS store; DROP TABLE IF EXISTS store.products'
sql store < "${1:-grebe-table.sql}"

loaded=$(http -H "label:products-$$" -H 'column_separator:|' -H 'Expect:100-continue' -T products.csv \
  "http://$FE_HOST:$HTTP_PORT/api/store/products/_stream_load")
echo "$loaded"
# A load that fails is still HTTP 200.
echo "$loaded" | grep -q '"Status": *"Success"'

sql store <<'SQL'
SET enable_profile = true, ivf_nprobe = 2;
SELECT /*+ SET_VAR(query_timeout = 30) */ name, price
FROM products WHERE price < 100
ORDER BY l2_distance_approximate(embedding, CAST('[1, 0, 0, 0]' AS ARRAY<FLOAT>)) LIMIT 2;
SQL

http -H 'Content-Type: application/json' "http://$FE_HOST:$HTTP_PORT/api/query/internal/store" \
  -d '{"stmt": "SELECT name FROM products WHERE l2_distance(embedding, [0, 0, 1, 0]) < 0.8 ORDER BY id"}'
echo
