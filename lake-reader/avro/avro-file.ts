import { type Column, columnBytes, nullColumn } from '../../core/columns/column.ts';
import { concatColumns, sliceColumn, takeColumn } from '../../core/columns/select.ts';
import { columnOf } from '../../core/columns/values.ts';
import { decoding } from '../../core/errors.ts';
import { KiB } from '../../core/limits.ts';
import { entryType, type Field, type SqlType, type Value } from '../../core/types.ts';
import { type AvroBlock, type AvroContainer, openAvro } from '../formats/avro.ts';
import { signedBigEndian } from '../formats/bytes.ts';
import { type FileHandle, type RowRange, readBytes } from '../parquet/column-chunk.ts';
import { groupRows } from '../parquet/column-reader.ts';

/** Blocks are decoded together until they reach this stored size, so that a column comes in few pieces. */
const STRIPE_BYTES = 256 * KiB;
/** Roughly what a block's entry occupies. */
const BLOCK_ENTRY_BYTES = 100;

type Stripe = RowRange & Readonly<{ blocks: readonly AvroBlock[] }>;

/** An Avro data file, read as columns. Avro stores whole rows, so all of a stripe's columns are decoded at once. */
export class AvroFile {
  readonly rowCount: number;
  readonly #file: FileHandle;
  readonly #container: AvroContainer;
  readonly #fields: readonly Field[];
  readonly #stripes: Stripe[] = [];

  private constructor(file: FileHandle, container: AvroContainer, fields: readonly Field[]) {
    this.#file = file;
    this.#container = container;
    this.#fields = fields.filter(({ name }) => container.fieldNames.includes(name));
    let [firstRow, rowCount, blocks] = [0, 0, [] as AvroBlock[]];
    for (const block of container.blocks) {
      blocks.push(block);
      rowCount += block.count;
      if (block.end - blocks[0]!.start < STRIPE_BYTES && block !== container.blocks.at(-1)) continue;
      this.#stripes.push({ firstRow, rowCount, blocks });
      [firstRow, rowCount, blocks] = [firstRow + rowCount, 0, []];
    }
    this.rowCount = firstRow;
  }

  /** `fields` are the columns that the file may hold. It has no footer, so it is read once to find its blocks. */
  static open(file: FileHandle, fields: () => readonly Field[]): Promise<AvroFile> {
    const load = async (): Promise<AvroFile> => {
      const bytes = await readBytes(file, 0, file.size);
      return decoding(file.path, () => new AvroFile(file, openAvro(bytes, mapsAsEntries), fields()));
    };
    return file.cache.getFile(file.path, load, (opened) => BLOCK_ENTRY_BYTES * opened.#container.blocks.length);
  }

  /** Null if the file has no such column. */
  column(
    name: string,
    type: SqlType,
  ): Readonly<{ read(start: number, end: number): Promise<Column>; take(rows: Int32Array): Promise<Column> }> | null {
    const position = this.#fields.findIndex((field) => field.name === name);
    if (position < 0) return null;
    const of = async (stripe: Stripe): Promise<Column> => (await this.#decode(stripe))[position]!;
    const joined = async (parts: Promise<Column>[]): Promise<Column> =>
      parts.length === 0 ? nullColumn(type, 0) : concatColumns(await Promise.all(parts));
    const sliceOf = async (stripe: Stripe, start: number, end: number): Promise<Column> =>
      sliceColumn(
        await of(stripe),
        Math.max(start - stripe.firstRow, 0),
        Math.min(end - stripe.firstRow, stripe.rowCount),
      );
    const takeFrom = async ([stripe, rows]: [Stripe, Int32Array]): Promise<Column> =>
      takeColumn(
        await of(stripe),
        rows.map((row) => row - stripe.firstRow),
      );
    return {
      read: (start, end) =>
        joined(
          this.#stripes
            .filter(({ firstRow, rowCount }) => firstRow < end && firstRow + rowCount > start)
            .map((stripe) => sliceOf(stripe, start, end)),
        ),
      take: (rows) => joined(groupRows(this.#stripes, rows, (stripe) => stripe).map(takeFrom)),
    };
  }

  #decode({ firstRow, blocks }: Stripe): Promise<Column[]> {
    const { cache, path } = this.#file;
    const load = async (): Promise<Column[]> => {
      const { start } = blocks[0]!;
      const bytes = await readBytes(this.#file, start, blocks.at(-1)!.end - start);
      return decoding(path, () => {
        const records = blocks.flatMap((block) =>
          this.#container.records<Record<string, unknown>>(
            block,
            bytes.subarray(block.start - start, block.end - start),
          ),
        );
        return this.#fields.map(({ name, type }) =>
          columnOf(
            type,
            records.map((record) => fromAvro(record[name], type)),
          ),
        );
      });
    };
    return cache.get(`${path}\0stripe\0${firstRow}`, load, (columns) =>
      columns.reduce((sum, column) => sum + columnBytes(column), 0),
    );
  }
}

/** A map has the bytes of an array of entries. Read as one, it keeps its order and keys such as `__proto__`. */
function mapsAsEntries(schema: string): string {
  let count = 0;
  return JSON.stringify(JSON.parse(schema), (_, part) => {
    if (part?.type !== 'map') return part;
    const fields = [
      { name: 'key', type: 'string' },
      { name: 'value', type: part.values },
    ];
    return { type: 'array', items: { type: 'record', name: `grebe.Entry${count++}`, fields } };
  });
}

function fromAvro(stored: unknown, type: SqlType): Value {
  if (stored === null) return null;
  switch (type.kind) {
    case 'decimal':
      return signedBigEndian(stored as Uint8Array);
    case 'timestamp':
      return type.precision <= 3 ? (stored as bigint) * 1000n : (stored as bigint);
    case 'array':
    case 'map': {
      const item = type.kind === 'map' ? entryType(type) : type.element;
      return (stored as unknown[]).map((each) => fromAvro(each, item));
    }
    case 'row':
      return type.fields.map((field) => fromAvro((stored as Record<string, unknown>)[field.name], field.type));
    default:
      return stored as Value;
  }
}
