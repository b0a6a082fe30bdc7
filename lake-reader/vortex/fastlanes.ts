import { type Address, instantiateKernels, PAGE_BYTES } from '../../core/kernels/kernels.ts';
import { bufferOf } from '../formats/bytes.ts';
import { type Items, itemsOf, type Width } from './values.ts';

// Runs the kernels of assembly/fastlanes.ts, which describes the layout, on a window of values at a time.

export const BLOCK_VALUES = 1024;
export const WORD_BYTES = 128;

/** Few enough to stay in the processor's cache between the copies and the kernel. */
const WINDOW_BLOCKS = 16;
const WINDOW_VALUES = WINDOW_BLOCKS * BLOCK_VALUES;
const [INPUT, OUTPUT, DICTIONARY] = [0, 4 * WINDOW_VALUES, 8 * WINDOW_VALUES];

interface LaneKernels {
  unpackLanes(packed: Address, blocks: number, width: number, bits: number, out: Address): void;
  addHighBits(values: Address, codes: Address, count: number, dictionary: Address, lowBits: number): void;
}

const memory = new WebAssembly.Memory({ initial: DICTIONARY / PAGE_BYTES + 1 });
const kernels = instantiateKernels(memory) as unknown as LaneKernels;
const workspace = new Uint8Array(memory.buffer);

/** Values `start` to `end` of the blocks in `packed`, each of which has `bits` words. */
export function unpack(packed: Uint8Array, width: Width, bits: number, start: number, end: number): Items {
  if (bits > 8 * width) throw new Error(`values of ${width} bytes are packed in ${bits} bits`);
  if (width === 8) return unpackLongs(packed, bits, end).subarray(start, end);
  const target = Buffer.allocUnsafeSlow((end - start) * width);
  for (let first = 0; first < end; first += WINDOW_VALUES) {
    const [from, to] = [Math.max(start, first), Math.min(end, first + WINDOW_VALUES)];
    workspace.set(packed.subarray((first * bits) / 8, ((first + WINDOW_VALUES) * bits) / 8), INPUT);
    kernels.unpackLanes(INPUT, Math.ceil((to - first) / BLOCK_VALUES), width, bits, OUTPUT);
    target.set(
      workspace.subarray(OUTPUT + (from - first) * width, OUTPUT + (to - first) * width),
      (from - start) * width,
    );
  }
  return itemsOf(width, target);
}

/** Only positions are this wide, and there are few of them. */
function unpackLongs({ buffer, byteOffset, length }: Uint8Array, bits: number, count: number): Float64Array {
  const LANES = 16;
  const STEP_OF_COLUMN = [0, 32, 16, 48, 8, 40, 24, 56];
  const words = new BigUint64Array(buffer, byteOffset, length / 8);
  return new Float64Array(count).map((_, at) => {
    const bit = (STEP_OF_COLUMN[(at >> 4) & 7]! + ((at >> 7) & 7)) * bits;
    const word = ((at >> 10) * bits + (bit >> 6)) * LANES + (at % LANES);
    const both = (words[word] ?? 0n) | ((words[word + LANES] ?? 0n) << 64n);
    return Number(BigInt.asUintN(bits, both >> BigInt(bit & 63)));
  });
}

/** Puts above the `lowBits` of each value the one of eight entries that its code names. */
export function addHighBits(values: Items, codes: Items, dictionary: Uint16Array, lowBits: number): void {
  workspace.set(bufferOf(dictionary), DICTIONARY);
  for (let first = 0; first < values.length; first += WINDOW_VALUES) {
    const window = bufferOf(values.subarray(first, first + WINDOW_VALUES));
    workspace.set(window, OUTPUT);
    workspace.set(bufferOf(codes.subarray(first, first + WINDOW_VALUES)), INPUT);
    kernels.addHighBits(OUTPUT, INPUT, window.length / 4, DICTIONARY, lowBits);
    window.set(workspace.subarray(OUTPUT, OUTPUT + window.length));
  }
}
