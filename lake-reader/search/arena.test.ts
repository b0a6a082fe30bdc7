import fc from 'fast-check';
import { expect, test } from 'vitest';
import { GiB, KiB } from '../../core/limits.ts';
import { Arena } from './arena.ts';

test('evicts the block that was used longest ago', () => {
  const arena = new Arena(3.5 * KiB);
  const evicted = [];
  const admit = (name) => arena.admit(KiB, () => evicted.push(name));
  const [a] = ['a', 'b', 'c'].map(admit);
  arena.touch(a);
  ['d', 'e', 'f'].forEach(admit);
  expect(evicted).toEqual(['b', 'c', 'a']);
});

test('blocks never overlap, and only one that exceeds the budget passes it', () => {
  const budget = 200 * KiB;
  const step = fc.record({ bytes: fc.oneof(fc.nat(20 * KiB), fc.nat(2 * KiB), fc.nat(250 * KiB)), touch: fc.nat() });
  const property = fc.property(fc.array(step, { maxLength: 100, size: 'max' }), (steps) => {
    const arena = new Arena(budget);
    const live = new Set();
    for (const { bytes, touch } of steps) {
      const block = arena.admit(bytes, () => live.delete(block));
      live.add(block);
      expect(block.address + bytes).toBeLessThanOrEqual(Math.min(Math.max(budget, 64 + bytes), arena.bytes.length));
      const blocks = [...live].sort((a, b) => a.address - b.address);
      expect(
        blocks.every((each, at) => at === 0 || blocks[at - 1].address + blocks[at - 1].bytes <= each.address),
      ).toBe(true);
      arena.touch(blocks[touch % blocks.length]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test('refuses what no memory can hold, and carries on', () => {
  const arena = new Arena(GiB);
  expect(() => arena.admit(5 * GiB, () => {})).toThrow(expect.objectContaining({ code: 'LIMIT_EXCEEDED' }));
  expect(arena.admit(KiB, () => {}).address).toBe(64);
});
