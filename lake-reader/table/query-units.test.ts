import { expect, test } from 'vitest';
import { seededRandom } from '../../core/random.ts';
import { queryUnitsOf } from './query-units.ts';
import { rowRangesOf } from './row-ranges.ts';

const NONE = Buffer.alloc(12);
const ref = { _PARTITION: NONE, _BUCKET: 0 };
const vector = { type: 'VECTOR', element: 'FLOAT', length: 2 };
const fields = ['INT', vector, vector].map((type, id) => ({ id, name: `c${id}`, type }));
const options = { 'row-tracking.enabled': 'true', 'data-evolution.enabled': 'true' };
const schema = { id: 0, fields, primaryKeys: [], partitionKeys: [], options };

function entry(name, first, rows, sequence, columns, changes = {}) {
  const _FILE = {
    ...{ _FILE_NAME: name, _FILE_SIZE: 100n, _ROW_COUNT: BigInt(rows), _LEVEL: 0, _SCHEMA_ID: 0n },
    ...{ _MIN_KEY: NONE, _MAX_KEY: NONE, _VALUE_STATS: {}, _FIRST_ROW_ID: BigInt(first), _WRITE_COLS: columns },
    ...{ _MIN_SEQUENCE_NUMBER: BigInt(sequence), _MAX_SEQUENCE_NUMBER: BigInt(sequence), ...changes },
  };
  return { ...ref, _FILE };
}

function shard(path, firstRowId, rowCount, indexedSnapshot) {
  return { entry: { ...ref, _FILE_SIZE: 1n, _ROW_COUNT: 1n }, path, firstRowId, rowCount, indexedSnapshot };
}

function unitsOf(entries, ...shardsByColumn) {
  const globalIndexes = shardsByColumn.map((shards, at) => ({ field: fields[at + 1], shards }));
  const bucket = { ref, directories: { data: 'data', index: 'index' }, entries, indexEntries: [] };
  return queryUnitsOf({ name: 'db.t', schema, fileSchemas: [schema], globalIndexes }, bucket);
}

const indexedIds = (units) =>
  units.flatMap(({ files, segments }) =>
    segments.flatMap((segment) => segment.files.map((at) => [files[at].tracking.firstRowId, files[at].rowCount])),
  );

test('a shard serves exactly the rows whose newest vectors it has seen, and every row is in one unit', () => {
  const BLOCK = 10_000;
  for (let seed = 1; seed <= 200; seed++) {
    const random = seededRandom(seed);
    const below = (bound) => Math.floor(random() * bound);
    const entries = [];
    // For each block of ids that exists: when each vector column was last written there.
    const written = new Map();
    let end = 0;
    for (let ranges = 1 + below(6); ranges > 0; ranges--) {
      const [first, blocks] = [end + below(2), 1 + below(30)];
      end = first + blocks;
      entries.push(entry(`${first}.parquet`, first * BLOCK, blocks * BLOCK, 1, ['c0']));
      for (let block = first; block < end; block++) written.set(block, []);
      for (let sequence = 2; sequence < 8; sequence++) {
        const [column, from] = [1 + below(2), first + below(blocks)];
        const count = 1 + below(end - from);
        entries.push(
          entry(`${first}-${sequence}.vector.parquet`, from * BLOCK, count * BLOCK, sequence, [`c${column}`]),
        );
        for (let block = from; block < from + count; block++) written.get(block)[column] = sequence;
      }
    }
    const shards = [1, 2].map((column) => {
      const all = [];
      for (let first = below(3), blocks = 0; first < end; first += blocks + below(2)) {
        blocks = 1 + below(12);
        all.push(shard(`${column}-${first}`, first * BLOCK, blocks * BLOCK, 2 + below(7)));
      }
      return all;
    });
    const expected = [...written].flatMap(([block, sequences]) =>
      shards.flatMap((all, at) =>
        all
          .filter(({ firstRowId, rowCount }) => firstRowId <= block * BLOCK && block * BLOCK < firstRowId + rowCount)
          .filter(({ indexedSnapshot }) => sequences[at + 1] <= indexedSnapshot)
          .map(({ path, firstRowId }) => `${block} is id ${block * BLOCK - firstRowId} of ${path}`),
      ),
    );

    const units = unitsOf(entries, ...shards);
    const served = units.flatMap(({ files, segments }) =>
      segments.flatMap(({ path, ids, files: covered }) =>
        covered.flatMap((position, at) => {
          const { tracking, rowCount } = files[position];
          const blockAt = (_, n) => `${tracking.firstRowId / BLOCK + n} is id ${ids.starts[at] + n * BLOCK} of ${path}`;
          return Array.from({ length: rowCount / BLOCK }, blockAt);
        }),
      ),
    );
    expect(served.sort(), `seed ${seed}`).toEqual(expected.sort());
    const files = units.flatMap((unit) => unit.files);
    expect(files.reduce((sum, file) => sum + file.rowCount, 0)).toBe(written.size * BLOCK);
    for (const [at, file] of files.slice(1).entries())
      expect(file.tracking.firstRowId).toBeGreaterThanOrEqual(files[at].tracking.firstRowId + files[at].rowCount);
  }
});

test('one large file is cut where its shards meet, and else into even parts', () => {
  const entries = [entry('a.parquet', 0, 400_000, 1, null)];
  const sizes = (units) => units.map(({ files }) => files.map((file) => file.rowCount));
  expect(sizes(unitsOf(entries))).toEqual([[65_536], [65_536], [65_536], [65_536], [65_536], [72_320]]);
  const shards = [shard('s', 0, 250_000, 1), shard('t', 250_000, 100_000, 1)];
  expect(sizes(unitsOf(entries, shards))).toEqual([[250_000], [100_000], [50_000]]);
});

test('a shard of unknown age serves only the vectors that came with their rows', () => {
  const entries = [
    entry('a.parquet', 0, 10, 1, null),
    entry('b.parquet', 10, 10, 2, null),
    entry('updated.parquet', 10, 10, 4, ['c1']),
    entry('compacted.parquet', 20, 10, 5, null, { _MIN_SEQUENCE_NUMBER: 3n }),
  ];
  expect(indexedIds(unitsOf(entries, [shard('s', 0, 30, null)]))).toEqual([[0, 10]]);
});

test('a compacted file keeps its index if it knows that only other columns changed', () => {
  const compacted = (sequences) => [entry('a.parquet', 0, 10, 5, null, { _WRITE_COLS_SEQUENCES: sequences })];
  expect(indexedIds(unitsOf(compacted([5n, 1n, 1n]), [shard('s', 0, 10, 2)]))).toEqual([[0, 10]]);
  expect(indexedIds(unitsOf(compacted([1n, 5n, 1n]), [shard('s', 0, 10, 2)]))).toEqual([]);
  expect(indexedIds(unitsOf(compacted(null), [shard('s', 0, 10, 2)]))).toEqual([]);
});

test('the anchor is the oldest normal file, and then the first by name', () => {
  const entries = [
    entry('a.blob', 0, 5, 1),
    entry('c.parquet', 0, 5, 2),
    entry('b.parquet', 0, 5, 2),
    entry('a.parquet', 0, 5, 3),
  ];
  expect(rowRangesOf(entries).map(({ anchor }) => anchor._FILE._FILE_NAME)).toEqual(['b.parquet']);
});

test.each([
  [0, 4],
  [0, 6],
  [3, 5],
])('a normal file of %i + %i rows cannot be zipped with one of 0 + 5', (first, rows) => {
  expect(() => rowRangesOf([entry('a.parquet', 0, 5, 1), entry('b.parquet', first, rows, 2)])).toThrow(
    /row ids .* are partly another file's/,
  );
});
