/** Tables with a vector index and nothing in level 0. */
import { deletes, type History, indexed, NEWEST_SNAPSHOT_ONLY, write, writeOnly } from './history.ts';
import { dense, itemColumns, items, range, stringKey, withNullsAndTies, withZeros } from './sample-data.ts';

export function rqL2(): History {
  const rows = items(withNullsAndTies(20));
  return {
    columns: itemColumns(20, 'BIGINT'),
    primaryKey: ['id'],
    options: { ...indexed('ivf-rq', 'l2'), ...NEWEST_SNAPSHOT_ONLY, bucket: '2' },
    steps: [
      write(rows(range(-100, 800), 1)),
      write([...rows(range(-100, 800, 11), 2), ...rows(range(800, 960), 2), ...deletes(rows(range(100, 160), 1))]),
      write([...rows(range(780, 820, 2), 3), ...deletes(rows(range(-95, 950, 50), 1))]),
    ],
  };
}

export function rqInnerProduct(): History {
  const rows = items(withNullsAndTies(70));
  return {
    columns: itemColumns(70),
    primaryKey: ['id'],
    options: {
      ...indexed('ivf-rq', 'inner_product', 1),
      ...NEWEST_SNAPSHOT_ONLY,
      'fields.embedding.nlist': '24',
      'deletion-vectors.bitmap64': 'true',
    },
    steps: [write(rows(range(0, 280), 1)), write([...rows(range(0, 280, 14), 2), ...deletes(rows(range(50, 70), 1))])],
  };
}

export function rqCosine(): History {
  const rows = items(withZeros(20), stringKey);
  return {
    columns: itemColumns(20, 'STRING'),
    primaryKey: ['id'],
    options: { ...indexed('ivf-rq', 'cosine', 8), ...NEWEST_SNAPSHOT_ONLY },
    steps: [
      write(rows(range(0, 320), 1)),
      write([...rows(range(0, 320, 9), 2), ...deletes(rows(range(3, 320, 25), 1))]),
    ],
  };
}

export function flatL2(): History {
  const rows = items(withNullsAndTies(8));
  // A compaction rolls files only every 1,000 rows, but it keeps apart inputs that count as large.
  const keepFilesApart = { 'target-file-size': '1 b' };
  return {
    columns: itemColumns(8),
    primaryKey: ['id'],
    options: { ...indexed('ivf-flat', 'l2'), ...NEWEST_SNAPSHOT_ONLY },
    steps: [
      writeOnly(rows(range(0, 530), 1), { 'target-file-row-num': '45' }),
      { kind: 'compact', scope: 'level0', options: keepFilesApart },
      writeOnly([...rows(range(0, 530, 13), 2), ...deletes(rows(range(90, 135), 1))], { 'target-file-row-num': '30' }),
      { kind: 'compact', scope: 'level0', options: keepFilesApart },
    ],
  };
}

export function flatInnerProduct(): History {
  const partitions = [
    ['eu', '2024-02-29', 1],
    ['eu', '1969-12-31', -7],
    // No slash: Paimon puts the value, unescaped, in the name of a scratch file and then fails to create it.
    ['a=b: 50% é', '2024-02-29', 1],
    ['', '2024-03-01', 0],
  ];
  const rows = (numbers: number[], version: number) =>
    items(withNullsAndTies(8))(numbers, version).map((row, i) => [...row, ...partitions[numbers[i]! % 4]!]);
  return {
    columns: [
      ...itemColumns(8),
      { name: 'region', type: 'STRING' },
      { name: 'day', type: 'DATE' },
      { name: 'shard', type: 'INT' },
    ],
    primaryKey: ['region', 'day', 'shard', 'id'],
    partitionBy: ['region', 'day', 'shard'],
    options: { ...indexed('ivf-flat', 'inner_product'), ...NEWEST_SNAPSHOT_ONLY, bucket: '2' },
    steps: [
      write(rows(range(0, 480), 1)),
      write([...rows(range(0, 480, 24), 2), ...deletes(rows(range(2, 480, 40), 1))]),
    ],
  };
}

export function flatCosine(): History {
  const rows = items(withZeros(8));
  return {
    columns: itemColumns(8),
    primaryKey: ['id'],
    options: {
      ...indexed('ivf-flat', 'cosine'),
      'data-file.thin-mode': 'true',
      'index-file-in-data-file-dir': 'true',
    },
    steps: [
      write(rows(range(0, 300), 1)),
      write([...rows(range(0, 300, 10), 2), ...deletes(rows(range(1, 300, 30), 1))]),
    ],
  };
}

export function indexGaps(): History {
  const rows = items(withNullsAndTies(8));
  // A writer that knows of no index changes levels and leaves their segments as they were.
  const unaware = { 'pk-vector.index.columns': null };
  return {
    columns: itemColumns(8),
    primaryKey: ['id'],
    options: indexed('ivf-rq', 'l2', 2),
    steps: [
      write(rows(range(0, 600), 1)),
      write(rows(range(580, 660), 2)),
      write(rows(range(620, 760), 3), unaware),
      write([...rows(range(740, 800), 4), ...deletes(rows(range(10, 700, 60), 1))], unaware),
      write(rows(range(795, 805), 5), unaware),
    ],
  };
}

export function nullLevel(): History {
  return {
    columns: itemColumns(8),
    primaryKey: ['id'],
    options: indexed('ivf-rq', 'l2', 3),
    steps: [write(items(dense(8))(range(0, 150), 1)), write(items(() => null)(range(140, 165), 2))],
  };
}
