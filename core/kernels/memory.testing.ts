import { beforeEach } from 'vitest';
import { instantiateKernels } from './kernels.ts';

export const memory = new WebAssembly.Memory({ initial: 256 });
export const kernels = instantiateKernels(memory);
let free = 0;

// Garbage shows up a kernel that reads what nothing wrote.
beforeEach(() => {
  new Uint8Array(memory.buffer, 0, free).fill(0xab);
  free = 64;
});

export function allocate(bytes) {
  free += Math.ceil(bytes / 64) * 64;
  return free - Math.ceil(bytes / 64) * 64;
}

export function put(...arrays) {
  const bytes = Buffer.concat(arrays.map((array) => new Uint8Array(array.buffer, array.byteOffset, array.byteLength)));
  const address = allocate(bytes.length);
  new Uint8Array(memory.buffer).set(bytes, address);
  return address;
}

export const floatsAt = (address, count) => new Float32Array(memory.buffer, address, count);
