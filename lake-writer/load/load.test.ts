import * as arrow from 'apache-arrow';
import { expect, test } from 'vitest';
import { batchBytes } from '../../core/columns/batch.ts';
import { BATCH_BYTES, MiB } from '../../core/limits.ts';
import { targetColumn } from '../target.testing.ts';
import { inputOf, loaded, targetOf } from './load.testing.ts';
import { loadBatches } from './load.ts';

async function batchesOf(inputs, target) {
  const batches = [];
  for await (const batch of loadBatches(inputs, target)) batches.push(batch);
  return batches;
}

test('a large batch is cut into copies of about BATCH_BYTES', async () => {
  const numbers = new Int32Array(BATCH_BYTES).map((_, row) => row);
  const input = inputOf('arrow', arrow.tableToIPC(arrow.makeTable({ n: numbers })), { chunkBytes: MiB });
  const batches = await batchesOf([input], targetOf({ n: 'INT' }));
  expect(batches.map(batchBytes)).toEqual(Array(4).fill(BATCH_BYTES));
  const { values } = batches[3].columns.get('n');
  expect([values.at(-1), values.buffer.byteLength]).toEqual([numbers.at(-1), BATCH_BYTES]);
});

test('small inputs of different formats share a batch, and an error names its own file', async () => {
  const inputs = [inputOf('csv', 'n\n1\n2'), inputOf('csv', ''), inputOf('ndjson', '{"n":300}', { name: 'b' })];
  expect((await batchesOf(inputs, targetOf({ n: 'INT' }))).map((batch) => batch.rowCount)).toEqual([3]);
  await expect(batchesOf(inputs, targetOf({ n: 'TINYINT' }))).rejects.toThrow('Line 1, column n of b:');
});

test('a generated key is given by every row or by none', async () => {
  const target = [targetColumn('id', 'BIGINT NOT NULL', { generated: true }), targetColumn('n', 'INT')];
  const [keyed, unkeyed] = [inputOf('csv', 'id,n\n5,1'), inputOf('csv', 'n\n2')];
  expect(await loaded(keyed, target)).toEqual({ id: [5n], n: [1] });
  expect(await loaded(unkeyed, target)).toEqual({ n: [2] });
  await expect(loaded([keyed, unkeyed], target)).rejects.toThrow('Give it in all rows or in none');
});
