import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parquetMetadata } from 'hyparquet';
import { afterAll } from 'vitest';
import type { Column } from '../../core/columns/column.ts';
import { columnOf } from '../../core/columns/values.ts';
import { MiB } from '../../core/limits.ts';
import type { Value } from '../../core/types.ts';
import { ReadCache } from '../../lake-reader/cache.ts';
import { type StoredField, type StoredType, sqlTypeOf } from '../../lake-reader/formats/schema.ts';
import { ParquetFile } from '../../lake-reader/parquet/parquet-file.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { type Storage, writeFile } from '../../lake-reader/storage/storage.ts';
import { ParquetWriter, parquetLayout } from './parquet-writer.ts';

export const POINT_READS = {
  'parquet.compression#c.list.element': 'uncompressed',
  'parquet.enable.dictionary#c.list.element': 'false',
};

export const storedColumn = (type: StoredType, values: readonly Value[]) => columnOf(sqlTypeOf(type)!, values);

export const openParquet = (storage: Storage, path: string, size: number) =>
  ParquetFile.open({ storage, path, size, cache: new ReadCache(64 * MiB) });

/** A directory of Parquet files that is removed after the test file. */
export function scratchFiles() {
  const root = mkdtempSync(join(tmpdir(), 'grebe-parquet-'));
  afterAll(() => rmSync(root, { recursive: true }));
  const storage = new LocalStorage(root);

  async function write(fields: readonly StoredField[], batches: readonly Column[][], options = {}) {
    const path = `${randomUUID()}.parquet`;
    const size = await writeFile(storage, path, async (output) => {
      const writer = new ParquetWriter(output, parquetLayout(fields, options));
      for (const columns of batches) await writer.write(columns);
      await writer.finish();
    });
    const file = join(root, path);
    const footer = parquetMetadata(new Uint8Array(readFileSync(file)).buffer);
    return { path, file, size, footer, parquet: await openParquet(storage, path, size) };
  }

  /** A file with the one column `c`. */
  async function writeColumn(type: StoredType, values: readonly Value[], options = {}) {
    const written = await write([{ id: 0, name: 'c', type }], [[storedColumn(type, values)]], options);
    const chunks = written.footer.row_groups.map((group) => group.columns[0]!);
    return { ...written, chunks, reader: written.parquet.column('c', sqlTypeOf(type)!)! };
  }

  return { root, storage, write, writeColumn };
}
