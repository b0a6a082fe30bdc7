// The sides of the take-and-scan benchmark, behind one interface.

import { statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import type { Data } from 'apache-arrow';
import type { Column } from '../../core/columns/column.ts';
import { sliceColumn } from '../../core/columns/select.ts';
import { isFresh } from '../../core/fresh-buffers.ts';
import { GiB } from '../../core/limits.ts';
import { freeBuffers } from '../../core/spare-buffers.ts';
import { FLOAT_ARRAY } from '../../core/types.ts';
import type { Client } from '../../deploy/library/index.ts';
import { ReadCache } from '../../lake-reader/cache.ts';
import { resolveBucketView } from '../../lake-reader/scan/bucket-view.ts';
import { DataFileReader } from '../../lake-reader/scan/data-file-reader.ts';
import { fetchRows } from '../../lake-reader/scan/fetch.ts';
import { rangesOf } from '../../lake-reader/scan/ranges.ts';
import { TableColumns } from '../../lake-reader/scan/table-columns.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import { scanUnitOf } from '../../lake-reader/table/buckets.ts';
import { DEFAULT_DATABASE, Warehouse } from '../../lake-reader/table/warehouse.ts';
import { VortexFile } from '../../lake-reader/vortex/vortex-file.ts';
import type { LineProcess } from './line-process.ts';

export const TABLE = 'items';

/** A take of ascending `rows`, or without them a scan. Summing the values is slow, so only a first read `isChecked`. */
export type Read = Readonly<{ columns: readonly string[]; rows?: readonly number[]; isChecked: boolean }>;
export type Outcome = Readonly<{ ms: number; rowCount: number; checksum: number }>;
/** Decodes the rows into columns in memory, a batch at a time, and drops them. */
export type Side = (read: Read) => Promise<Outcome>;

function valuesOf({ type, values, offsets, children, length }: Column): ArrayBufferView {
  if (type.kind === 'array') return valuesOf(sliceColumn(children[0]!, offsets[0]!, offsets[length]!));
  return type.kind === 'string' ? values.subarray(offsets[0], offsets[length]) : values;
}

function arrowValuesOf({ values, valueOffsets, children, length }: Data): ArrayBufferView {
  if (children[0]) return arrowValuesOf(children[0]);
  return valueOffsets ? values.subarray(valueOffsets[0], valueOffsets[length]) : values;
}

/** The sum of the 32-bit words, or of the bytes of text. */
function checksumOf(values: ArrayBufferView): number {
  const words =
    values instanceof Uint8Array ? values : new Int32Array(values.buffer, values.byteOffset, values.byteLength / 4);
  let sum = 0;
  for (let at = 0; at < words.length; at++) sum = (sum + words[at]!) | 0;
  return sum;
}

function timed<Batch>(
  batchesOf: (read: Read) => AsyncIterable<Batch>,
  countOf: (batch: Batch) => number,
  columnsOf: (batch: Batch) => ArrayBufferView[],
): Side {
  return async (read) => {
    let [rowCount, checksum] = [0, 0];
    const started = performance.now();
    for await (const batch of batchesOf(read)) {
      rowCount += countOf(batch);
      if (read.isChecked) for (const column of columnsOf(batch)) checksum = (checksum + checksumOf(column)) >>> 0;
    }
    return { ms: performance.now() - started, rowCount, checksum };
  };
}

/** The reader that backends use, on this one thread. */
export async function readerSide(warehouse: string): Promise<Side> {
  const lake = { storage: new LocalStorage(warehouse), cache: new ReadCache(1 * GiB) };
  const state = await new Warehouse(lake.storage).table(DEFAULT_DATABASE, TABLE);
  const table = new TableColumns(state);
  const view = await resolveBucketView(lake, TABLE, table, scanUnitOf(TABLE, state.schema, state.buckets[0]!));
  async function* decoded({ columns, rows }: Read): AsyncIterable<Column[]> {
    if (rows)
      return yield [...(await fetchRows(lake, [{ view, firstRow: 0 }], new Float64Array(rows), columns)).values()];
    const types = columns.map((name) => table.typeOf(name));
    for (const { file } of view.files) {
      const reader = await DataFileReader.open(lake, table, file);
      for (const range of rangesOf(file, types)) yield Promise.all(columns.map((name) => reader.read(name, range)));
    }
  }
  return columnSide(decoded);
}

/** Grebe's reader of Vortex's own file, on this one thread. It reads only vectors. */
export async function vortexReaderSide(path: string, dimension: number): Promise<Side> {
  const { size } = statSync(path);
  const file = await VortexFile.open({
    storage: new LocalStorage(dirname(path)),
    cache: new ReadCache(1 * GiB),
    path: basename(path),
    size,
  });
  const type = { ...FLOAT_ARRAY, dimension };
  return columnSide(async function* ({ columns, rows }) {
    const column = file.column(columns[0]!, type)!;
    if (rows) return yield [await column.take(new Int32Array(rows))];
    for (const { start, end } of rangesOf({ size, rowCount: file.rowCount }, [type]))
      yield [await column.read(start, end)];
  });
}

function columnSide(decoded: (read: Read) => AsyncIterable<Column[]>): Side {
  // As the peers free a batch when Python drops it, and a server once it has sent it.
  async function* batchesOf(read: Read): AsyncIterable<Column[]> {
    for await (const columns of decoded(read)) {
      yield columns;
      freeBuffers(columns.map((column) => valuesOf(column).buffer as ArrayBuffer).filter(isFresh));
    }
  }
  return timed(
    batchesOf,
    ([first]) => first!.length,
    (columns) => columns.map(valuesOf),
  );
}

export function sqlSide(client: Client): Side {
  return timed(
    ({ columns, rows }) =>
      client.batches(`SELECT ${columns} FROM ${TABLE}${rows ? ` WHERE _ROW_ID IN (${rows})` : ''}`, [], {
        reuse: true,
      }),
    (batch) => batch.numRows,
    (batch) => batch.data.children.map(arrowValuesOf),
  );
}

export function peerSide(peer: LineProcess, way: string, path: string): Side {
  return (read) => peer.call('timed_read', { ...read, way, path });
}
