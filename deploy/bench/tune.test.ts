import { expect, test } from 'vitest';
import { widths } from './contender.ts';
import { firstEnough, match } from './tune.ts';

test('the first position that is enough is found from any start', async () => {
  for (let length = 1; length <= 20; length++) {
    for (let first = 0; first <= length; first++) {
      for (let start = 0; start <= length; start++) {
        expect(await firstEnough(length, start, async (at) => at >= first)).toBe(first);
      }
    }
  }
});

/** Finds `nprobe` of the 100 nearest rows, up to each index's ceiling, and reports a made-up time. */
function course(name, indexes) {
  const ids = Array.from({ length: 100 }, (_, at) => at);
  const contender = {
    name,
    ladders: () => Object.keys(indexes).map((index) => widths(1, 128).map((nprobe) => ({ index, nprobe }))),
    pass: async (queries, _, { index, nprobe }) => ({
      answers: queries.map(() => ({ ids: ids.slice(0, Math.min(nprobe, indexes[index].ceiling)) })),
      times: queries.map(() => nprobe * indexes[index].msPerList),
    }),
  };
  return { contender, queries: Array(8).fill([0]), exact: Array(8).fill({ ids, ranks: ids }) };
}

test('a match takes the fastest setting that reaches the recall, and names who has none', async () => {
  const coarse = { ceiling: 40, msPerList: 0.1 };
  const courses = [
    course('able', { slow: { ceiling: 100, msPerList: 2 }, coarse, quick: { ceiling: 100, msPerList: 1 } }),
    course('unable', { coarse }),
  ];
  expect(await match(courses, { k: 100 }, 0.5, { rounds: 2, clients: [1], seconds: 0 })).toMatchObject({
    results: [{ contender: 'able', setting: { index: 'quick', nprobe: 54 }, recall: 0.54, medianMs: 54 }],
    unreached: ['unable'],
  });
});
