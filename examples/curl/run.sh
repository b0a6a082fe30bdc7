#!/bin/sh
# Creates a table, loads it and searches it, with nothing but curl.
set -eu
: "${GREBE_URL:=http://127.0.0.1:8030}"

post() { path=$1; shift; curl --silent --show-error --fail-with-body "$GREBE_URL$path" "$@"; echo; }

post /v1/sql -d '{"sql": "CREATE DATABASE IF NOT EXISTS paint"}'
post /v1/sql -d @- <<'JSON'
{"database": "paint", "sql": "CREATE TABLE IF NOT EXISTS colours (name STRING PRIMARY KEY, warm BOOLEAN, rgb VECTOR<FLOAT, 3>)
  TBLPROPERTIES ('pk-vector.index.columns' = 'rgb', 'fields.rgb.pk-vector.index.type' = 'ivf-flat',
    'fields.rgb.pk-vector.distance.metric' = 'l2')"}
JSON

# One commit. A row replaces the one with the same key.
post /v1/tables/paint/colours/load -H 'Content-Type: application/x-ndjson' --data-binary @- <<'NDJSON'
{"name": "red", "warm": true, "rgb": [1, 0, 0]}
{"name": "orange", "warm": true, "rgb": [1, 0.5, 0]}
{"name": "yellow", "warm": true, "rgb": [1, 1, 0]}
{"name": "green", "warm": false, "rgb": [0, 1, 0]}
{"name": "blue", "warm": false, "rgb": [0, 0, 1]}
NDJSON

# The two warm colours nearest to a lime green. The filter applies before the limit.
nearest='{"database": "paint", "params": [true, [0.5, 1, 0]],
  "sql": "SELECT name FROM colours WHERE warm = ? ORDER BY l2_distance_approximate(rgb, ?) LIMIT 2"}'
post /v1/sql -d "$nearest"
post /v1/sql -d "$nearest" -H 'Accept: text/csv'
