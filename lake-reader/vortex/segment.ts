import { GrebeError } from '../../core/errors.ts';
import { MiB } from '../../core/limits.ts';
import { type FileHandle, readBytes } from '../parquet/column-chunk.ts';
import { FlatTable, unsignedAt } from './flatbuffer.ts';
import { Message } from './protobuf.ts';
import { BOOL, masked, strideOf, type Values, type ValueType } from './values.ts';

// A segment holds one array: its buffers, then a FlatBuffer with the tree of its encodings, then that one's u32 length.

const ARRAY = { root: 0, buffers: 1 } as const;
const NODE = { encoding: 0, metadata: 1, children: 2, buffers: 3 } as const;
const BUFFER = { padding: 0, compression: 3, length: 4, bytes: 8 } as const;

/** Holds the tree of nearly any array, which saves a second read. */
const TAIL_BYTES = 2048;
/** Writers aim at 1 MiB of values in a segment, so only damage asks for more than this beyond 32 times its size. */
const HELD_BYTES = 32 * MiB;
/** Roughly what an opened node occupies. It also bounds their number. */
const NODE_BYTES = 1024;

export type Extent = Readonly<{ offset: number; length: number }>;

/** Reads and decodes rows `start` to `end` of an array. */
export type ReadRows = (start: number, end: number) => Promise<Values>;
/** Reads what every row of an array depends on, such as its dictionary. */
export type Encoding = (node: ArrayNode) => Promise<ReadRows>;

/** What the segments of a file have in common. */
export type SegmentSource = Readonly<{
  file: FileHandle;
  /** By the number that a node stores. */
  encodingNames: readonly string[];
  encodings: ReadonlyMap<string, Encoding>;
}>;

type Segment = SegmentSource & { readonly buffers: readonly Extent[]; readonly budget: number; heldBytes: number };

export type OpenSegment = Readonly<{ read: ReadRows; heldBytes: number }>;

export function unsupportedVortex(path: string, what: string): GrebeError {
  const remedy = "Rewrite the table's vectors with vector.file.format = parquet.";
  return new GrebeError('UNSUPPORTED', `${path} uses ${what}, which Grebe does not read. ${remedy}`);
}

export async function openSegment(
  source: SegmentSource,
  { offset, length }: Extent,
  type: ValueType,
  rowCount: number,
): Promise<OpenSegment> {
  const readTail = (bytes: number): Promise<Uint8Array> => readBytes(source.file, offset + length - bytes, bytes);
  let tail = await readTail(Math.min(TAIL_BYTES, length));
  const treeBytes = unsignedAt(tail, tail.length - 4, 4) + 4;
  if (treeBytes > length) throw new Error('a segment is shorter than its metadata');
  if (treeBytes > tail.length) tail = await readTail(treeBytes);
  const array = new FlatTable(tail.subarray(-treeBytes));
  const specs = array.vector(ARRAY.buffers, BUFFER.bytes);
  const buffers: Extent[] = [];
  for (let at = 0, end = offset; at < specs.length; at += BUFFER.bytes) {
    if (specs[at + BUFFER.compression] !== 0) throw unsupportedVortex(source.file.path, 'compressed Vortex buffers');
    const start = end + unsignedAt(specs, at + BUFFER.padding, 2);
    end = start + unsignedAt(specs, at + BUFFER.length, 4);
    if (end > offset + length) throw new Error('a buffer ends beyond its segment');
    buffers.push({ offset: start, length: end - start });
  }
  const segment = { ...source, buffers, budget: HELD_BYTES + 32 * length, heldBytes: tail.length };
  const read = await openNode(segment, array.table(ARRAY.root), type, rowCount);
  return { read, heldBytes: segment.heldBytes };
}

function hold(segment: Segment, bytes: number): void {
  segment.heldBytes += bytes;
  if (!(segment.heldBytes <= segment.budget)) throw new Error('a segment declares an impossible size');
}

async function openNode(segment: Segment, table: FlatTable, type: ValueType, length: number): Promise<ReadRows> {
  hold(segment, NODE_BYTES);
  const name = segment.encodingNames[table.unsigned(NODE.encoding, 2)];
  if (name === undefined) throw new Error('an array names no encoding');
  const encoding = segment.encodings.get(name);
  if (!encoding) throw unsupportedVortex(segment.file.path, `the Vortex encoding ${JSON.stringify(name)}`);
  const read = await encoding(new ArrayNode(segment, table, type, length));
  return async (start, end) => {
    if (!(start >= 0 && start <= end && end <= length)) throw new Error(`an array of ${name} is too short`);
    const values = await read(start, end);
    if (values.items.length !== (end - start) * strideOf(type) || values.items.BYTES_PER_ELEMENT !== type.width)
      throw new Error(`an array of ${name} does not fit its type`);
    return values;
  };
}

/** One array in a segment's tree. Its parent knows its type and length, which are not stored. */
export class ArrayNode {
  readonly type: ValueType;
  readonly length: number;
  readonly #segment: Segment;
  readonly #table: FlatTable;
  readonly #children: readonly FlatTable[];

  constructor(segment: Segment, table: FlatTable, type: ValueType, length: number) {
    this.type = type;
    this.length = length;
    this.#segment = segment;
    this.#table = table;
    this.#children = table.tables(NODE.children);
  }

  get childCount(): number {
    return this.#children.length;
  }

  metadata(): Message {
    return new Message(this.#table.vector(NODE.metadata));
  }

  /** Part of the node's buffer, by default all of it, in memory of its own. */
  async bytes(start = 0, end?: number): Promise<Uint8Array> {
    const buffer = this.#segment.buffers[unsignedAt(this.#table.vector(NODE.buffers, 2), 0, 2)];
    if (!buffer || (end ?? 0) > buffer.length) throw new Error('an array is longer than its buffer');
    return readBytes(this.#segment.file, buffer.offset + start, (end ?? buffer.length) - start);
  }

  async child(position: number, type: ValueType = this.type, length: number = this.length): Promise<ReadRows> {
    const table = this.#children[position];
    if (!table) throw new Error('an array lacks one of its parts');
    return openNode(this.#segment, table, type, length);
  }

  /** A child that is decoded once and kept. */
  async held(position: number, type: ValueType, length: number): Promise<Values> {
    hold(this.#segment, length * strideOf(type) * type.width);
    return (await this.child(position, type, length))(0, length);
  }

  /** `read` under the validity at `position`, if the node has so many children. */
  async withValidity(position: number, read: ReadRows): Promise<ReadRows> {
    if (position >= this.childCount) return read;
    const validity = await this.child(position, BOOL);
    return async (start, end) => {
      const [values, valid] = await Promise.all([read(start, end), validity(start, end)]);
      return masked(this.type, values, valid.items);
    };
  }
}
