import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import avro from 'avsc';
import { expect, test } from 'vitest';
import { AvroEncoder, decodeAvro } from './avro.ts';
import { acceptedCuts } from './fixture-metadata.testing.ts';

const schemaOf = (type: unknown) => JSON.stringify({ type: 'record', name: 'Row', fields: [{ name: 'value', type }] });

function encode(type: unknown, values: readonly unknown[]) {
  const encoder = new AvroEncoder(schemaOf(type));
  for (const value of values) encoder.add({ value });
  return encoder.finish();
}

const decode = (file: Uint8Array) => decodeAvro<{ value: unknown }>(file).map((record) => record.value);

test('longs keep all 64 bits', () => {
  const values = [0n, -1n, 2n ** 53n + 1n, -(2n ** 53n) - 1n, 2n ** 63n - 1n, -(2n ** 63n), null];
  expect(decode(encode(['null', 'long'], values))).toEqual(values);
});

test.each([0, 1, 300])('%i records of 1,000 bytes come back in order', (count) => {
  const values = Array.from({ length: count }, () => randomBytes(500).toString('hex'));
  expect(decode(encode('string', values))).toEqual(values);
});

test('a cut file is an error, unless the cut falls between blocks', () => {
  const file = encode('string', ['a'.repeat(70_000), 'b']);
  const cuts = acceptedCuts(file, decode);
  expect(cuts.map((length) => decode(file.subarray(0, length)).length)).toEqual([0, 1]);
});

test('a wrong sync marker or magic is an error', () => {
  const file = encode('int', [1]);
  expect(() => decode(Uint8Array.from(file, (byte, at) => (at === file.length - 1 ? ~byte : byte)))).toThrow('sync');
  expect(() => decode(file.subarray(1))).toThrow('not an Avro file');
});

test.each(['null', 'deflate'])("another writer's file with the codec %s is read", async (codec) => {
  const encoder = new avro.streams.BlockEncoder(JSON.parse(schemaOf('int')), { codec });
  encoder.end({ value: 7 });
  expect(decode(await buffer(encoder))).toEqual([7]);
});

test('an unknown codec is refused by name', () => {
  const file = Buffer.from(encode('int', [1]).toString('latin1').replace('zstandard', 'zeppelins'), 'latin1');
  expect(() => decode(file)).toThrow("Avro's zeppelins compression is not supported");
});
