import { writeFileSync } from 'node:fs';

/** Writes the raw f32 file that the oracles take vectors and queries from. */
export function writeVectorFile(path: string, vectors: Float32Array): void {
  writeFileSync(path, new Uint8Array(vectors.buffer, vectors.byteOffset, vectors.byteLength));
}
