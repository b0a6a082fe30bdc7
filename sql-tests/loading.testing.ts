/** Commits rows, given as objects, to a table of the default database. */
export async function loadRows(cluster, table, rows) {
  const response = await fetch(`${cluster.url}/v1/tables/default/${table}/load`, {
    method: 'POST',
    headers: { 'content-type': 'application/x-ndjson' },
    body: rows.map((row) => JSON.stringify(row)).join('\n'),
  });
  const reply = await response.text();
  if (!response.ok) throw new Error(reply);
}

export const compact = (cluster, table) => cluster.sql(`CALL sys.compact(table => 'default.${table}')`);
