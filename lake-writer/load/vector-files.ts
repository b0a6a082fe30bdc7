import { BATCH_BYTES, KiB, LIMITS } from '../../core/limits.ts';
import { ByteReader } from './byte-reader.ts';
import { evenOffsets, isNumberKind, listsOf, type NumberKind, numberColumn } from './foreign-values.ts';
import { errorAt, type Input, type Rows, unreadable } from './input.ts';

/** The one column of a file that holds nothing but vectors. */
export const VECTOR_COLUMN = 'embedding';

function vectorRows(kind: NumberKind, elements: Uint8Array, rowCount: number, dimension: number): Rows {
  const vectors = listsOf(evenOffsets(rowCount, dimension), numberColumn(kind, elements, rowCount * dimension));
  return { rowCount, columns: [[VECTOR_COLUMN, vectors]] };
}

function requireDimension(dimension: number): void {
  if (dimension >= 1 && dimension <= LIMITS.vectorDimensions) return;
  throw new Error(`its vectors have ${dimension} elements, where a VECTOR has 1 to ${LIMITS.vectorDimensions}`);
}

/** Each row is its number of elements as an int32, then that many floats. */
export async function* readFvecs(input: Input): AsyncIterable<Rows> {
  const reader = new ByteReader(input);
  const head = await reader.peek(4);
  if (head.length === 0) return;
  const dimension = head.readInt32LE();
  requireDimension(dimension);
  const rowBytes = 4 + 4 * dimension;
  for (let rowsBefore = 0; ; ) {
    const block = await reader.read(Math.floor(BATCH_BYTES / rowBytes) * rowBytes);
    if (block.length === 0) return;
    const rowCount = Math.ceil(block.length / rowBytes);
    for (let row = 0; row < rowCount; row++) {
      const start = row * rowBytes;
      const declared = start + 4 <= block.length ? block.readInt32LE(start) : dimension;
      if (declared !== dimension) {
        const problem = `the vector has ${declared} elements, but the first has ${dimension}. Give vectors of one length.`;
        throw errorAt(input, `Row ${rowsBefore + row + 1}`, problem, 'DIMENSION_MISMATCH');
      }
      if (start + rowBytes > block.length) throw new Error(`it is cut short in row ${rowsBefore + row + 1}`);
      block.copyWithin(start - 4 * row, start + 4, start + rowBytes);
    }
    rowsBefore += rowCount;
    yield vectorRows('f4', block, rowCount, dimension);
  }
}

type NpyHeader = Readonly<{ kind: NumberKind; bigEndian: boolean; rowCount: number; dimension: number }>;

const NPY_MAGIC = '\x93NUMPY';
const NPY_HEADER_BYTES = 64 * KiB;

async function readNpyHeader(input: Input, reader: ByteReader): Promise<NpyHeader> {
  const lead = await reader.read(8);
  if (lead.toString('latin1', 0, 6) !== NPY_MAGIC) throw new Error('it does not begin as numpy.save begins a file');
  const width = lead[6] === 1 ? 2 : 4;
  const length = (await reader.readExactly(width)).readUIntLE(0, width);
  if (length > NPY_HEADER_BYTES) throw new Error('its header is too long');
  const header = String(await reader.readExactly(length));
  const [, order, kind = ''] = /'descr':\s*'([<>|=])(\w+)'/.exec(header) ?? [];
  const shape = (/'shape':\s*\(([^)]*)\)/.exec(header)?.[1]?.match(/\d+/g) ?? []).map(Number);
  if (!isNumberKind(kind)) {
    throw unreadable(input, 'its elements are not plain floats or integers', "Save array.astype('float32').");
  }
  if (shape.length !== 2) {
    const problem = `its shape is (${shape.join(', ')}), not (rows, dimensions)`;
    throw unreadable(input, problem, 'Save array.reshape(-1, dimensions).');
  }
  if (/'fortran_order':\s*True/.test(header)) {
    throw unreadable(input, 'it is stored column by column (Fortran order)', 'Save numpy.ascontiguousarray(array).');
  }
  requireDimension(shape[1]!);
  return { kind, bigEndian: order === '>', rowCount: shape[0]!, dimension: shape[1]! };
}

const SWAPS = { 2: 'swap16', 4: 'swap32', 8: 'swap64' } as const;

export async function* readNpy(input: Input): AsyncIterable<Rows> {
  const reader = new ByteReader(input);
  const { kind, bigEndian, rowCount, dimension } = await readNpyHeader(input, reader);
  const width = Number(kind[1]) as 1 | 2 | 4 | 8;
  const batchRows = Math.floor(BATCH_BYTES / (Math.max(width, 4) * dimension));
  for (let start = 0; start < rowCount; start += batchRows) {
    const count = Math.min(batchRows, rowCount - start);
    const block = await reader.readExactly(count * dimension * width);
    yield vectorRows(kind, bigEndian && width !== 1 ? block[SWAPS[width]]() : block, count, dimension);
  }
  if ((await reader.read(1)).length > 0) {
    throw unreadable(input, `more follows its ${rowCount} rows`, 'Save one array to each file.');
  }
}
