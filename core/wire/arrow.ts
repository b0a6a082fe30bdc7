import * as arrow from 'apache-arrow';
import type { Batch } from '../columns/batch.ts';
import {
  allocateValues,
  bytesColumn,
  type Column,
  childTypes,
  fixedColumn,
  layoutOf,
  listColumn,
  strideOf,
  structColumn,
  type ValueArray,
} from '../columns/column.ts';
import { compactColumn } from '../columns/select.ts';
import type { ColumnRef } from '../expressions/expr.ts';
import { entryType, type Field, type SqlType, tickDigits } from '../types.ts';

const SIMPLE_TYPES = {
  null: new arrow.Null(),
  boolean: new arrow.Bool(),
  tinyint: new arrow.Int8(),
  smallint: new arrow.Int16(),
  int: new arrow.Int32(),
  bigint: new arrow.Int64(),
  float: new arrow.Float32(),
  double: new arrow.Float64(),
  string: new arrow.Utf8(),
  bytes: new arrow.Binary(),
  date: new arrow.DateDay(),
  time: new arrow.TimeMillisecond(),
} as const;

function arrowField({ name, type }: Field, nullable = true): arrow.Field {
  return new arrow.Field(name, arrowType(type), nullable);
}

function arrowType(type: SqlType): arrow.DataType {
  switch (type.kind) {
    case 'decimal':
      return new arrow.Decimal(type.scale, type.precision, 128);
    case 'timestamp':
      return new arrow.Timestamp(
        tickDigits(type) === 9 ? arrow.TimeUnit.NANOSECOND : arrow.TimeUnit.MICROSECOND,
        type.zoned ? 'UTC' : null,
      );
    case 'array':
      return new arrow.List(arrowField({ name: 'item', type: type.element }));
    case 'map': {
      const entries = new arrow.Struct(entryType(type).fields.map((field, at) => arrowField(field, at > 0)));
      return new arrow.Map_(new arrow.Field('entries', entries, false));
    }
    case 'row':
      return new arrow.Struct(type.fields.map((field) => arrowField(field)));
    default:
      return SIMPLE_TYPES[type.kind];
  }
}

export function arrowSchema(fields: readonly Field[]): arrow.Schema {
  return new arrow.Schema(fields.map((field) => arrowField(field)));
}

/** It shares the columns' buffers, so slices should be compacted first. */
export function toRecordBatch(schema: arrow.Schema, rowCount: number, columns: readonly Column[]): arrow.RecordBatch {
  const children = columns.map((column, at) => toData(column, schema.fields[at]!.type));
  return new arrow.RecordBatch(
    schema,
    arrow.makeData({ type: new arrow.Struct(schema.fields), length: rowCount, children }),
  );
}

function toData(column: Column, type: arrow.DataType): arrow.Data {
  const { length, nulls, offsets } = column;
  const values = column.type.kind === 'boolean' ? packBits(column.values as Uint8Array, 1) : column.values;
  const data = column.type.kind === 'decimal' ? new Uint32Array(values.buffer, values.byteOffset, 4 * length) : values;
  const children = column.children.map((child, at) => toData(child, type.children[at]!.type));
  const nullBitmap = nulls && packBits(nulls, 0);
  const buffers = {
    type,
    length,
    nullCount: nulls ? -1 : 0,
    nullBitmap,
    valueOffsets: offsets,
    data,
    children,
    child: children[0],
  };
  return arrow.makeData(buffers as Parameters<typeof arrow.makeData>[0]);
}

function packBits(bytes: Uint8Array, set: 0 | 1): Uint8Array {
  const bits = new Uint8Array(Math.ceil(bytes.length / 8));
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === set) bits[at >> 3]! |= 1 << (at & 7);
  return bits;
}

export function unpackBits(bits: Uint8Array, length: number, set: 0 | 1): Uint8Array {
  const bytes = new Uint8Array(length).fill(1 - set);
  for (let at = 0; at < length; at++) if ((bits[at >> 3]! >> (at & 7)) & 1) bytes[at] = set;
  return bytes;
}

/** `data` comes unsliced from an IPC message, in the Arrow type that `type` is written as. */
function fromData(data: arrow.Data, type: SqlType): Column {
  const { length } = data;
  if (type.kind === 'null') return fixedColumn(type, new Uint8Array(length), new Uint8Array(length).fill(1));
  const nulls = data.nullCount > 0 ? unpackBits(data.nullBitmap!, length, 0) : null;
  const offsets = length === 0 ? new Int32Array(1) : data.valueOffsets?.subarray(0, length + 1);
  const children = childTypes(type).map((child, at) => fromData(data.children[at]!, child));
  switch (layoutOf(type)) {
    case 'bytes':
      return bytesColumn(type, offsets, data.values, nulls);
    case 'list':
      return listColumn(type, offsets, children[0]!, nulls);
    case 'struct':
      return structColumn(type, length, children, nulls);
    case 'fixed': {
      if (type.kind === 'boolean') return fixedColumn(type, unpackBits(data.values, length, 1), nulls);
      const View = allocateValues(type, 0).constructor as new (
        buffer: ArrayBuffer,
        start: number,
        length: number,
      ) => ValueArray;
      return fixedColumn(type, new View(data.values.buffer, data.values.byteOffset, length * strideOf(type)), nulls);
    }
  }
}

/**
 * Encodes an Arrow stream as chunks that share the columns' buffers. The library's own sink copies them, ignores
 * back-pressure, and drops a buffer that comes twice in a row, as in `SELECT a, a`.
 */
export class ArrowStreamWriter extends arrow.RecordBatchStreamWriter {
  readonly #chunks: Uint8Array[] = [];

  constructor(fields: readonly Field[] | arrow.Schema) {
    super();
    this.reset(undefined, fields instanceof arrow.Schema ? fields : arrowSchema(fields));
  }

  encode(rowCount: number, columns: readonly Column[]): Uint8Array[] {
    this.write(toRecordBatch(this._schema!, rowCount, columns.map(compactColumn)));
    return this.#chunks.splice(0);
  }

  /** The library would end the stream at a batch with other columns, and so drop the rest unseen. */
  encodeRecordBatch(batch: arrow.RecordBatch): Uint8Array[] {
    if (!arrow.util.compareSchemas(batch.schema, this._schema)) throw new Error('its batches have different columns');
    this.write(batch);
    return this.#chunks.splice(0);
  }

  end(): Uint8Array[] {
    this.finish();
    return this.#chunks.splice(0);
  }

  protected override _write(chunk: ArrayBufferView): this {
    if (chunk.byteLength > 0) this.#chunks.push(new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength));
    this._position += chunk.byteLength;
    return this;
  }
}

/** A batch as an Arrow stream of its own. */
export function encodeBatch({ rowCount, columns }: Batch): Uint8Array[] {
  const writer = new ArrowStreamWriter([...columns].map(([name, { type }]) => ({ name, type })));
  return [...writer.encode(rowCount, [...columns.values()]), ...writer.end()];
}

export function decodeBatch(stream: Uint8Array, outputs: readonly ColumnRef[]): Batch {
  const { schema, data } = arrow.RecordBatchReader.from(stream).readAll()[0]!;
  const columnOf = ({ id, type }: ColumnRef): Column =>
    fromData(data.children[schema.fields.findIndex((field) => field.name === id)]!, type);
  return { rowCount: data.length, columns: new Map(outputs.map((output) => [output.id, columnOf(output)])) };
}
