import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Column, layoutOf, strideOf } from '../../../core/columns/column.ts';
import { damagedFile } from '../../../core/errors.ts';
import { MiB } from '../../../core/limits.ts';
import { ReadCache } from '../../../lake-reader/cache.ts';
import type { FileHandle } from '../../../lake-reader/parquet/column-chunk.ts';
import type { ColumnSource } from '../../../lake-reader/scan/stored-file.ts';
import type { OutputFile, Spans, Storage } from '../../../lake-reader/storage/storage.ts';
import { FIXTURE_NAMES, type FixtureName, tableFolder } from '../../fixtures/fixtures.ts';
import { fault } from '../guards.ts';

export type FixtureFile = Readonly<{ table: FixtureName; path: string; name: string; sound: Uint8Array }>;

/** The fixtures' files whose paths within their table match, and that are not empty. */
export function fixtureFiles(pattern: RegExp, tables: readonly FixtureName[] = FIXTURE_NAMES): FixtureFile[] {
  return tables
    .flatMap((table) =>
      (readdirSync(tableFolder(table), { recursive: true }) as string[])
        .filter((path) => pattern.test(path))
        .sort()
        .map((path) => ({
          table,
          path,
          name: `${table}/${path}`,
          sound: readFileSync(join(tableFolder(table), path)),
        })),
    )
    .filter(({ sound }) => sound.length > 0);
}

/** A file in memory, with nothing of it cached. */
export function fileOf(bytes: Uint8Array): FileHandle {
  const readInto = async (path: string, offset: number, target: Uint8Array): Promise<void> => {
    if (!Number.isSafeInteger(offset) || offset < 0) fault(`A read at offset ${offset}`);
    if (offset + target.length > bytes.length) throw damagedFile(path, 'it ends early');
    target.set(bytes.subarray(offset, offset + target.length));
  };
  const readSpans = async (path: string, { offsets, places, lengths }: Spans, target: Uint8Array): Promise<void> => {
    for (const [at, place] of places.entries()) {
      if (!(place >= 0 && lengths[at]! >= 0 && place + lengths[at]! <= target.length))
        fault('A span outside its target');
      await readInto(path, offsets[at]!, target.subarray(place, place + lengths[at]!));
    }
  };
  const storage = { readInto, readSpans, readsAhead: () => false, uriOf: String } as Partial<Storage> as Storage;
  return { storage, cache: new ReadCache(16 * MiB), path: 'fuzzed', size: bytes.length };
}

export async function written(fill: (output: OutputFile) => Promise<unknown>): Promise<Uint8Array> {
  let bytes = Buffer.alloc(0);
  await fill({
    get size() {
      return bytes.length;
    },
    write: async (...chunks) => {
      bytes = Buffer.concat([bytes, ...chunks]);
    },
    close: async () => {},
    abort: async () => {},
  });
  return bytes;
}

export function everyThirdRow(rowCount: number): Int32Array {
  return new Int32Array(Math.ceil(rowCount / 3)).map((_, at) => 3 * at);
}

/** A take and a scan, which go different ways. */
export async function readColumn(column: ColumnSource, rowCount: number): Promise<void> {
  const rows = everyThirdRow(rowCount);
  const reads = [
    async () => requireWellFormed(await column.take(rows), rows.length),
    async () => requireWellFormed(await column.read(0, rowCount), rowCount),
  ];
  // One's refusal must not spare the other.
  for (const outcome of await Promise.allSettled(reads.map((read) => read())))
    if (outcome.status === 'rejected') throw outcome.reason;
}

/** Operators and kernels trust all of this. */
export function requireWellFormed(column: Column, rowCount: number): void {
  const { type, length, nulls, values, offsets, children } = column;
  const demand = (holds: boolean, what: string): void => {
    if (!holds) fault(`A malformed ${type.kind} column: ${what}`);
  };
  demand(length === rowCount, `${length} rows instead of ${rowCount}`);
  demand(!nulls || (nulls.length >= length && nulls.every((flag) => flag <= 1)), 'its NULL flags');
  const layout = layoutOf(type);
  if (layout === 'fixed') demand(values.length === length * strideOf(type), 'its count of values');
  if (layout === 'bytes' || layout === 'list') {
    const ascend = offsets.every((offset, row) => offset >= (offsets[row - 1] ?? 0));
    demand(ascend && offsets[length]! <= (children[0] ?? values).length, 'its offsets');
  }
  for (const child of children) requireWellFormed(child, layout === 'list' ? child.length : length);
}
