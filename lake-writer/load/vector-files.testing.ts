export function npyFile(elements, shape, { descr = '<f4', fortran = 'False' } = {}) {
  const header = `{'descr': '${descr}', 'fortran_order': ${fortran}, 'shape': (${shape.join(', ')}), }\n`;
  const bytes = new Uint8Array(elements.buffer, elements.byteOffset, elements.byteLength);
  return Buffer.concat([
    Buffer.from(`\x93NUMPY\x01\x00${String.fromCharCode(header.length)}\x00${header}`, 'latin1'),
    bytes,
  ]);
}

export function fvecsFile(vectors) {
  const parts = vectors.flatMap((vector) => [Int32Array.of(vector.length), Float32Array.from(vector)]);
  return Buffer.concat(parts.map((part) => new Uint8Array(part.buffer)));
}
