import { median } from './benchmarking.ts';

export type Timed<Answer> = Readonly<{ answers: Answer[]; times: number[] }>;

/** Asks one query after another. Times are in milliseconds. */
export async function timeEach<Query, Answer>(
  queries: readonly Query[],
  ask: (query: Query) => Promise<Answer>,
): Promise<Timed<Answer>> {
  const timed: Timed<Answer> = { answers: [], times: [] };
  for (const query of queries) {
    const started = performance.now();
    timed.answers.push(await ask(query));
    timed.times.push(performance.now() - started);
  }
  return timed;
}

export type Standing<Answer> = Timed<Answer> & Readonly<{ ms: number }>;

/**
 * Has the sides take turns at the same queries, so that a busy moment of the machine falls on all of them.
 * A first round warms them and gives the answers. `ms` is the median over the other rounds' queries.
 */
export async function race<Query, Answer>(
  rounds: number,
  queries: readonly Query[],
  sides: readonly ((query: Query) => Promise<Answer>)[],
): Promise<Standing<Answer>[]> {
  const results: Timed<Answer>[] = [];
  for (const side of sides) results.push({ answers: (await timeEach(queries, side)).answers, times: [] });
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < sides.length; turn++) {
      const side = (round + turn) % sides.length;
      results[side]!.times.push(...(await timeEach(queries, sides[side]!)).times);
    }
  }
  return results.map((result) => ({ ...result, ms: median(result.times) }));
}
