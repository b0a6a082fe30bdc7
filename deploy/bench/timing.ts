import { percentile } from '../../frontend/recall/percentile.ts';

/** Times are in milliseconds. */
export type Timed<Answer> = Readonly<{ answers: Answer[]; times: number[] }>;

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

/** Asks one query after another. */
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

/** Has the sides take turns, so that a busy moment of the machine falls on all of them. Gives each side's results. */
export async function interleave<Side, Result>(
  rounds: number,
  sides: readonly Side[],
  run: (side: Side) => Promise<Result>,
): Promise<Result[][]> {
  const results = sides.map((): Result[] => []);
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < sides.length; turn++) {
      const side = (round + turn) % sides.length;
      results[side]!.push(await run(sides[side]!));
    }
  }
  return results;
}

export type Standing<Answer> = Timed<Answer> & Readonly<{ ms: number }>;

/** A first round warms the sides and gives the answers. `ms` is the median over the other rounds' queries. */
export async function race<Query, Answer>(
  rounds: number,
  queries: readonly Query[],
  sides: readonly ((query: Query) => Promise<Answer>)[],
): Promise<Standing<Answer>[]> {
  const passes = await interleave(rounds + 1, sides, (ask) => timeEach(queries, ask));
  return passes.map(([first, ...others]) => {
    const times = others.flatMap((pass) => pass.times);
    return { answers: first!.answers, times, ms: median(times) };
  });
}

/** Each client asks its next query as soon as it has the last one's answer. */
export async function queriesPerSecond<Query>(
  queries: readonly Query[],
  ask: (query: Query) => Promise<unknown>,
  clients: number,
  seconds: number,
): Promise<number> {
  const started = performance.now();
  let asked = 0;
  const client = async (): Promise<void> => {
    do await ask(queries[asked++ % queries.length]!);
    while (performance.now() - started < 1000 * seconds);
  };
  await Promise.all(Array.from({ length: clients }, client));
  return (1000 * asked) / (performance.now() - started);
}
