import type { Command } from 'commander';

/** By command: pairs of what it does and how it is typed. */
const EXAMPLES: Readonly<Record<string, readonly (readonly [string, string])[]>> = {
  grebe: [
    ['Try it on a bundled table', 'grebe demo'],
    ['Make a searchable table from a file', 'grebe import --warehouse ./lake --table db.items --create items.parquet'],
    ['Query it in a shell', 'grebe sql --warehouse ./lake'],
    ['Serve it', 'grebe serve --warehouse ./lake'],
    ["See a command's flags and examples", 'grebe sql --help'],
  ],
  serve: [
    ['One process, on 127.0.0.1:8030', 'grebe serve --warehouse ./lake'],
    ['Two backend processes, on S3', 'grebe serve --warehouse s3://bucket/lake --backends 2 --cache-dir ./cache'],
    ['Open to other machines', 'grebe serve --warehouse ./lake --host 0.0.0.0 --users users.txt'],
  ],
  frontend: [
    [
      'For two backends on this machine',
      'grebe frontend --warehouse ./lake --backend http://127.0.0.1:8040 --backend http://127.0.0.1:8041',
    ],
    [
      'For all that one name resolves to',
      'grebe frontend --warehouse s3://bucket/lake --backend-dns http://backend:8040',
    ],
  ],
  backend: [
    ['For a frontend on this machine', 'grebe backend --warehouse ./lake --port 8041 --memory 4GiB'],
    [
      'For other machines, with GREBE_CLUSTER_SECRET set on every node',
      'grebe backend --warehouse s3://bucket/lake --host 0.0.0.0 --cache-dir ./cache',
    ],
  ],
  sql: [
    ['A shell, with history and completion', 'grebe sql --url http://127.0.0.1:8030'],
    ['One statement, with no server', "grebe sql --warehouse ./lake -e 'SHOW DATABASES'"],
    ['A script, which stops at its first error', 'grebe sql --warehouse ./lake --database db -f setup.sql'],
    ['An export', "grebe sql --warehouse ./lake --format csv -e 'SELECT * FROM db.items' > items.csv"],
  ],
  import: [
    [
      'A new table with an index',
      'grebe import --warehouse ./lake --table db.items --create --metric cosine items.npy',
    ],
    ['More rows, through a server', 'grebe import --url http://127.0.0.1:8030 --table db.items part-*.parquet'],
    ['From standard input', 'grebe import --warehouse ./lake --table db.items --format ndjson - < items.txt'],
  ],
  test: [
    ['Every file in a directory', 'grebe test tests/'],
    ['On a cluster, with tiny batches', 'grebe test --backends 2 --set batch_rows=2 tests/'],
    ['Fill in the expected output', 'grebe test --rewrite tests/search.slt'],
  ],
  user: [
    ['A user who may write', 'grebe user loader --role write >> users.txt'],
    ['A token for a program that reads', 'grebe user dashboard --new-token >> users.txt'],
  ],
  demo: [['On another port', 'grebe demo --port 8031']],
  bench: [
    ['On generated vectors', 'grebe bench --rows 200000 --dimension 768'],
    ['On your own, with a report', 'grebe bench --metric cosine --out report items.npy'],
    ['Beside LanceDB, at equal recall', 'grebe bench --peer lancedb --recall 0.95'],
  ],
};

export function addExamples(command: Command): void {
  const examples = EXAMPLES[command.name()]?.map(([purpose, line]) => `  # ${purpose}\n  ${line}`);
  if (examples) command.addHelpText('after', `\nExamples:\n${examples.join('\n')}`);
}
