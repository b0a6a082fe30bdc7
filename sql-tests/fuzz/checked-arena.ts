import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Address } from '../../core/kernels/kernels.ts';
import { KiB, MiB } from '../../core/limits.ts';
import { Arena, aligned } from '../../lake-reader/search/arena.ts';
import { fault } from './guards.ts';

// A kernel that strays traps only at the end of the whole memory. So here the kernels are rewritten to report each load
// and store, and blocks lie far apart.

const GAP_BYTES = 16 * KiB;
const LINE_BYTES = aligned(1);

/** Where the first expression in parentheses from `start` begins and ends. */
function operandAt(text: string, start: number): [number, number] {
  const first = text.indexOf('(', start);
  let end = first + 1;
  for (let depth = 1; depth > 0; end++) depth += Number(text[end] === '(') - Number(text[end] === ')');
  return [first, end];
}

/** `(i32.load offset=8 ADDRESS)` becomes `(i32.load offset=8 (call $check ADDRESS (i32.const 8) (i32.const 4)))`. */
function withChecks(text: string): string {
  const insertions: [number, string][] = [];
  for (const access of text.matchAll(/\([ifv](\d+)\.(?:load|store)(\d+)?(?:x(\d+))?\w*(?: offset=(\d+))?/g)) {
    const [, typeBits, bits = typeBits, lanes = 1, offset = 0] = access;
    const [start, end] = operandAt(text, access.index + 1);
    const extent = `(i32.const ${offset}) (i32.const ${(Number(bits) * Number(lanes)) / 8})`;
    insertions.push([start, '(call $check '], [end, ` ${extent})`]);
  }
  insertions.push([text.indexOf('(import'), '(import "env" "check" (func $check (param i32 i32 i32) (result i32)))']);
  insertions.sort(([a], [b]) => a - b);
  const pieces = insertions.map(([at, added], index) => text.slice(insertions[index - 1]?.[0] ?? 0, at) + added);
  return pieces.join('') + text.slice(insertions.at(-1)![0]);
}

async function checkedKernels(): Promise<WebAssembly.Module> {
  const { default: binaryen } = await import('assemblyscript/binaryen');
  const plain = binaryen.readBinary(readFileSync(createRequire(import.meta.url).resolve('#kernels.wasm')));
  const checked = binaryen.parseText(withChecks(plain.emitText()));
  checked.setFeatures(binaryen.Features.MVP | binaryen.Features.SIMD128 | binaryen.Features.BulkMemory);
  return new WebAssembly.Module(new Uint8Array(checked.emitBinary()));
}

let compiled: Promise<WebAssembly.Module> | undefined;

/** An arena whose kernels may touch only what is allocated. */
export class CheckedArena extends Arena {
  readonly #lines = new Uint8Array((64 * MiB) / LINE_BYTES);

  static async create(): Promise<CheckedArena> {
    compiled ??= checkedKernels();
    return new CheckedArena(await compiled);
  }

  private constructor(module: WebAssembly.Module) {
    const lines = { of: new Uint8Array(0) };
    const check = (address: number, offset: number, bytes: number): number => {
      const start = (address >>> 0) + offset;
      if (!lines.of[Math.floor(start / LINE_BYTES)] || !lines.of[Math.floor((start + bytes - 1) / LINE_BYTES)])
        fault(`A kernel touches ${bytes} bytes at ${start}, outside every block`);
      return address;
    };
    super(16 * MiB, (memory) => new WebAssembly.Instance(module, { env: { memory, check } }).exports as never);
    lines.of = this.#lines;
  }

  override allocate(bytes: number): Address {
    const address = super.allocate(bytes + 2 * GAP_BYTES) + GAP_BYTES;
    this.#mark(address, bytes, 1);
    return address;
  }

  /** The addresses are not used again, so that a late read shows too. An evicted block's owner may finish with it first. */
  override free(address: Address, bytes: number): void {
    queueMicrotask(() => this.#mark(address, bytes, 0));
  }

  #mark(address: Address, bytes: number, isAllocated: number): void {
    this.#lines.fill(isAllocated, address / LINE_BYTES, (address + aligned(bytes)) / LINE_BYTES);
  }
}
