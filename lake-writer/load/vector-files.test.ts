import { expect, test } from 'vitest';
import { storedVector } from '../target.testing.ts';
import { inputOf, loaded, targetOf } from './load.testing.ts';
import { fvecsFile, npyFile } from './vector-files.testing.ts';

const TARGET = targetOf({ v: storedVector(2) });
const VECTORS = { v: [Float32Array.of(1, 2), Float32Array.of(3, 200)] };
const NUMBERS = [1, 2, 3, 200];
const FLOATS = Float32Array.from(NUMBERS);

test.each([
  ['<f4', FLOATS],
  ['<f8', Float64Array.from(NUMBERS)],
  ['<f2', Uint16Array.of(0x3c00, 0x4000, 0x4200, 0x5a40)],
  ['>f4', Buffer.from(FLOATS.slice().buffer).swap32()],
  ['|u1', Uint8Array.from(NUMBERS)],
  ['<i2', Int16Array.from(NUMBERS)],
  ['<u4', Uint32Array.from(NUMBERS)],
  ['<i8', BigInt64Array.from(NUMBERS, BigInt)],
  ['<u8', BigUint64Array.from(NUMBERS, BigInt)],
])("a .npy of %s fills the table's only vector column", async (descr, elements) => {
  expect(await loaded(inputOf('npy', npyFile(elements, [2, 2], { descr })), TARGET)).toEqual(VECTORS);
});

test('reads .fvecs', async () => {
  expect(await loaded(inputOf('fvecs', fvecsFile(VECTORS.v)), TARGET)).toEqual(VECTORS);
});

test.each([
  ['npy', /Fortran order/, npyFile(FLOATS, [2, 2], { fortran: 'True' })],
  ['npy', /shape is \(4\)/, npyFile(FLOATS, [4])],
  ['npy', /not plain floats/, npyFile(FLOATS, [2, 2], { descr: '|O' })],
  ['npy', /cut short/, npyFile(FLOATS, [3, 2])],
  ['npy', /more follows/, npyFile(FLOATS, [1, 2])],
  ['npy', /Row 1, column v: the vector has 4 elements/, npyFile(FLOATS, [1, 4])],
  ['npy', /does not begin/, 'id,v\n'],
  ['fvecs', /Row 2: the vector has 1 elements/, fvecsFile([[1, 2], [3]])],
  ['fvecs', /cut short in row 2/, fvecsFile(VECTORS.v).subarray(0, -1)],
  ['fvecs', /a VECTOR has 1 to/, 'id,v\n'],
])('refuses %s with %s', async (format, message, bytes) => {
  await expect(loaded(inputOf(format, bytes), TARGET)).rejects.toThrow(message);
});
