import { type Column, fixedColumn } from '../columns/column.ts';
import { MEASURES, type Measure } from '../distance.ts';
import { LIMITS } from '../limits.ts';
import { FLOAT } from '../types.ts';
import { type Address, instantiateKernels, type Kernels, MEASURE_CODES, PAGE_BYTES } from './kernels.ts';
import { checkDimensionLimit, dimensionAt, dimensionMismatch, hasNullElement, nullElement } from './vector-rules.ts';

/** Enough for the widest vector, and small enough to stay in the processor's cache between the copy and the kernel. */
const WINDOW_FLOATS = LIMITS.vectorDimensions;

let shared: Readonly<{ kernels: Kernels; floats: Float32Array }> | undefined;

function workspace(): NonNullable<typeof shared> {
  if (!shared) {
    const memory = new WebAssembly.Memory({ initial: Math.ceil((2 * WINDOW_FLOATS * 4) / PAGE_BYTES) });
    shared = { kernels: instantiateKernels(memory), floats: new Float32Array(memory.buffer) };
  }
  return shared;
}

/** Slides over a column's vectors in ascending order, copying many at a time into the kernels' memory. */
class VectorWindow {
  readonly #vectors: Column;
  readonly #firstFloat: number;
  #start = 0;
  #end = 0;

  constructor(vectors: Column, firstFloat: number) {
    this.#vectors = vectors;
    this.#firstFloat = firstFloat;
  }

  addressOf(row: number): Address {
    const { offsets, children, length } = this.#vectors;
    if (offsets[row + 1]! > this.#end) {
      this.#start = offsets[row]!;
      this.#end = Math.min(this.#start + WINDOW_FLOATS, offsets[length]!);
      workspace().floats.set((children[0]!.values as Float32Array).subarray(this.#start, this.#end), this.#firstFloat);
    }
    return (this.#firstFloat + offsets[row]! - this.#start) * 4;
  }
}

/**
 * SQL's distance functions over two ARRAY<FLOAT> columns; a `right` of one row is a constant. A NULL or empty vector
 * gives NULL. Values have the same bits as exact search reports, whichever side each vector is on.
 */
export function distances(measure: Measure, left: Column, right: Column): Column {
  const { kernels } = workspace();
  const code = MEASURE_CODES[measure];
  const needsNorms = MEASURES[measure].metric === 'cosine';
  const leftWindow = new VectorWindow(left, 0);
  const rightWindow = new VectorWindow(right, WINDOW_FLOATS);
  const values = new Float32Array(left.length);
  let nulls: Uint8Array | null = null;
  let preparedRow = -1;
  let rightVector: Address = 0;
  let rightSquare = 0;
  for (let row = 0; row < left.length; row++) {
    const rightRow = right.length === 1 ? 0 : row;
    const dimension = dimensionAt(left, row);
    const rightDimension = dimensionAt(right, rightRow);
    if (dimension === 0 || rightDimension === 0) {
      nulls ??= new Uint8Array(left.length);
      nulls[row] = 1;
      continue;
    }
    if (dimension !== rightDimension) throw dimensionMismatch(dimension, rightDimension);
    if (hasNullElement(left, row)) throw nullElement();
    if (rightRow !== preparedRow) {
      checkDimensionLimit(dimension);
      if (hasNullElement(right, rightRow)) throw nullElement();
      rightVector = rightWindow.addressOf(rightRow);
      rightSquare = needsNorms ? kernels.squaredNorm(rightVector, dimension) : 0;
      preparedRow = rightRow;
    }
    const leftVector = leftWindow.addressOf(row);
    const leftSquare = needsNorms ? kernels.squaredNorm(leftVector, dimension) : 0;
    values[row] = kernels.distance(code, leftVector, rightVector, dimension, leftSquare, rightSquare);
  }
  return fixedColumn(FLOAT, values, nulls);
}
