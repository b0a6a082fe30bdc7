/** Key tables whose reader has to merge versions of a key. */
import type { Change, Row } from '../protocol.ts';
import { deletes, type History, indexed, write, writeOnly } from './history.ts';
import { dense, itemColumns, items, range, stringKey, vector, withNullsAndTies, withZeros } from './sample-data.ts';

export function level0(): History {
  const rows = items(withNullsAndTies(20));
  const as = (kind: '-U' | '+U', each: Row[]): Change[] => each.map((row) => ({ kind, row }));
  return {
    columns: itemColumns(20, 'BIGINT'),
    primaryKey: ['id'],
    options: { ...indexed('ivf-rq', 'l2'), bucket: '2' },
    steps: [
      write(rows(range(-100, 400), 1)),
      write([...rows(range(380, 440), 2), ...deletes(rows(range(-100, -80), 1))]),
      writeOnly([...rows(range(440, 480), 3), ...rows(range(-90, 440, 12), 3), ...deletes(rows(range(1, 440, 20), 1))]),
      // These change rows that the previous level-0 files inserted, updated and deleted.
      writeOnly([...deletes(rows(range(470, 480), 3)), ...as('+U', rows(range(-90, 440, 36), 4)), ...rows([1, 21], 4)]),
      writeOnly([...as('-U', rows([200, 202], 1)), ...deletes(rows([-54, 21, 9999], 1)), ...rows([475, 500], 5)]),
    ],
  };
}

export function level0Partitioned(): History {
  const dayOf = (n: number) => (n >= 300 ? '2024-01-03' : `2024-01-0${1 + (n % 2)}`);
  const rows = (numbers: number[], version: number) =>
    items(withZeros(8))(numbers, version).map((row, i) => {
      const n = numbers[i]!;
      return [...row, dayOf(n), (n % 5) - 2, stringKey(Math.floor(n / 10))];
    });
  return {
    columns: [
      ...itemColumns(8),
      { name: 'day', type: 'DATE' },
      { name: 'tenant', type: 'INT' },
      { name: 'name', type: 'STRING' },
    ],
    primaryKey: ['name', 'day', 'tenant'],
    partitionBy: ['day'],
    options: { ...indexed('ivf-rq', 'cosine', 5), 'deletion-vectors.bitmap64': 'true' },
    steps: [
      write(rows(range(0, 300), 1)),
      write(rows(range(0, 300, 13), 2)),
      writeOnly([...rows(range(0, 300, 7), 3), ...rows(range(300, 330), 3)]),
      writeOnly([...deletes(rows(range(0, 330, 11), 1)), ...rows(range(301, 330, 6), 4)]),
    ],
  };
}

export function sequenceField(): History {
  const rows = items(dense(8));
  return {
    columns: itemColumns(8),
    primaryKey: ['id'],
    options: { ...indexed('ivf-rq', 'l2', 6), 'sequence.field': 'version' },
    steps: [
      write(rows(range(0, 200), 10)),
      writeOnly([
        ...rows(range(0, 20), 5), // Older than the indexed rows: they lose.
        ...rows(range(20, 40), 20),
        ...rows(range(40, 50), 10).map((row) => row.with(1, 99)), // A tie, which the later write wins.
        ...deletes(rows(range(50, 60), 5)),
        ...deletes(rows(range(60, 70), 20)),
        ...rows(range(70, 75), 1).map((row) => row.with(2, null)), // NULL is older than any version.
        ...rows(range(200, 210), 7),
      ]),
      writeOnly([
        ...rows(range(10, 30), 15), // Newer than the indexed rows, but from 20 on older than level 0's.
        ...rows(range(60, 65), 15),
        ...rows(range(65, 68), 25),
        ...rows(range(205, 215), 3),
      ]),
    ],
  };
}

export function overlappingRuns(): History {
  const rows = items(withNullsAndTies(8));
  return {
    columns: itemColumns(8),
    primaryKey: ['id'],
    options: { bucket: '1' },
    steps: [
      writeOnly(rows(range(-50, 250), 1)),
      { kind: 'compact', scope: 'full' },
      writeOnly(rows(range(-50, 280, 8), 2)),
      writeOnly(deletes(rows(range(-48, 280, 10), 1))),
      // Merges just the two small runs, whose deletes must then stay to hide rows of the top level.
      {
        kind: 'compact',
        scope: 'level0',
        options: { 'num-sorted-run.compaction-trigger': '2' },
      },
      writeOnly([...rows(range(-48, 280, 30), 3), ...deletes(rows(range(100, 120), 1))]),
      writeOnly(rows(range(110, 130), 4)),
    ],
  };
}

export function firstRow(): History {
  const rows = items(dense(8));
  return {
    columns: itemColumns(8),
    primaryKey: ['id'],
    options: { ...indexed('ivf-rq', 'l2', 7), 'deletion-vectors.enabled': 'false', 'merge-engine': 'first-row' },
    steps: [
      write(rows(range(0, 150), 1)),
      write(rows(range(140, 170), 2)),
      writeOnly(rows(range(160, 190), 3)),
      writeOnly(rows([...range(0, 10), ...range(180, 200)], 4)),
    ],
  };
}

export function partialUpdate(): History {
  return {
    columns: itemColumns(8),
    primaryKey: ['id'],
    options: { bucket: '1', 'merge-engine': 'partial-update' },
    steps: [
      writeOnly(range(0, 30).map((n) => [n, n % 10, 1, null])),
      writeOnly(range(10, 40).map((n) => [n, null, 2, vector(8, n)])),
    ],
  };
}

export function typedKeys(): History {
  const keys = [
    [true, -128, '-0.01', '-99999999999999999999.9999', '1969-12-31 23:59:59.999999', '/w==', '-9223372036854775808'],
    [true, -128, '-0.01', '-99999999999999999999.9999', '1969-12-31 23:59:59.999999', 'AA==', '9007199254740992'],
    [true, -128, '-0.01', '-99999999999999999999.9999', '1969-12-31 23:59:59.999999', 'AA==', '9007199254740993'],
    [true, -128, '-0.01', '-99999999999999999999.9999', '1970-01-01 00:00:00.000001', '', '0'],
    [true, -128, '-0.01', '0.0001', '2024-02-29 12:00:00.000000', 'AAECAwQFBgcICQ==', '-1'],
    [true, -128, '12.50', '0.0000', '2024-02-29 12:00:00.000000', 'gA==', '1'],
    [true, 127, '0.00', '128.0000', '2024-02-29 12:00:00.000000', 'fw==', '9223372036854775807'],
    [false, 0, '0.00', '-128.0000', '9999-12-31 23:59:59.999999', 'fw==', '0'],
  ];
  const rows = (numbers: number[], version: number) => numbers.map((n) => [n, version, ...keys[n]!]);
  const key = [
    { name: 'flag', type: 'BOOLEAN' },
    { name: 'tiny', type: 'TINYINT' },
    { name: 'narrow', type: 'DECIMAL(9, 2)' },
    { name: 'wide', type: 'DECIMAL(24, 4)' },
    { name: 'moment', type: 'TIMESTAMP(6)' },
    { name: 'bytes', type: 'BYTES' },
    { name: 'big', type: 'BIGINT' },
  ];
  return {
    columns: [{ name: 'id', type: 'INT' }, { name: 'version', type: 'INT' }, ...key],
    primaryKey: key.map(({ name }) => name),
    options: { bucket: '2', 'deletion-vectors.enabled': 'true' },
    steps: [write(rows(range(0, 7), 1)), writeOnly([...rows([0, 2, 7], 2), ...deletes(rows([4], 1))])],
  };
}
