import { readFileSync, writeFileSync } from 'node:fs';

/** Writes the raw f32 file that the oracles take vectors and queries from. */
export function writeVectorFile(path: string, vectors: Float32Array): void {
  writeFileSync(path, new Uint8Array(vectors.buffer, vectors.byteOffset, vectors.byteLength));
}

export function readVectorFile(path: string): Float32Array {
  const bytes = readFileSync(path);
  return new Float32Array(bytes.buffer, bytes.byteOffset, bytes.length / Float32Array.BYTES_PER_ELEMENT);
}
