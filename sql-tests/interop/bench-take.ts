// Measures a take of 1,000 random rows and a scan of the vectors, beside Vortex and Lance, each on its own files.
// `npm run bench:take -- [--rounds 5] [--prepare] [article|1m..]` runs it. The files of `1m` take 9 GB.

import { createRequire } from 'node:module';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { seededRandom } from '../../core/random.ts';
import { interleave } from '../../deploy/bench/timing.ts';
import { tuneCollector } from '../../deploy/collector.ts';
import { open } from '../../deploy/library/index.ts';
import { LocalStorage } from '../../lake-reader/storage/local-storage.ts';
import {
  type Outcome,
  peerSide,
  type Read,
  readerSide,
  type Side,
  sqlSide,
  TABLE,
  vortexReaderSide,
} from './bench-take-sides.ts';
import { machine, median, rounded } from './benchmarking.ts';
import { FORMAT_PEERS } from './format-peers.ts';
import { LineProcess } from './line-process.ts';
import { cached, INTEROP } from './setup.ts';

type Shape = Readonly<{ rows: number; dimension: number }>;
type Case = Readonly<{ columns: readonly string[]; takes: boolean }>;

const SHAPES: Readonly<Record<string, Shape>> = {
  article: { rows: 40_000, dimension: 128 },
  '1m': { rows: 1_000_000, dimension: 768 },
};
const CASES: Readonly<Record<string, Case>> = {
  // First, since it also brings the files into the system's cache.
  'scan vectors': { columns: ['vector'], takes: false },
  'take rows': { columns: ['id', 'name', 'value', 'vector'], takes: true },
  'take vectors': { columns: ['vector'], takes: true },
};
const FORMATS = ['grebe', 'vortex', 'lance'] as const;
const TAKEN_ROWS = 1000;
/** A side reads again and again for this long in each round. */
const TURN_MILLISECONDS = 200;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: 'string', default: '5' }, prepare: { type: 'boolean' } },
});
// As the `grebe` command does. The library leaves V8's flags to the program that uses it.
tuneCollector();
const peer = new LineProcess(await FORMAT_PEERS.newest(), ['-B', join(INTEROP, 'python', 'format_peer.py')]);

/** The folder that holds the rows in this format, under the name `data`. */
function written(name: string, shape: Shape, format: (typeof FORMATS)[number]): Promise<string> {
  return cached(`bench-take-${name}-${format}`, JSON.stringify(shape), async (folder) => {
    console.error(`Writing ${name} for ${format}...`);
    const path = join(folder, 'data');
    if (format === 'grebe') {
      const db = await open(path);
      const columns = `id BIGINT, name STRING, value DOUBLE, vector VECTOR<FLOAT, ${shape.dimension}>`;
      const options = `'data-evolution.enabled' = 'true', 'vector.file.format' = 'parquet'`;
      await db.query(`CREATE TABLE ${TABLE} (${columns}) TBLPROPERTIES (${options})`).finally(() => db.close());
    }
    const grebe = [process.execPath, createRequire(import.meta.url).resolve('#grebe')];
    const command = [...grebe, 'import', `--warehouse=${path}`, `--table=${TABLE}`, '--format=arrow', '-'];
    await peer.call('write', { ...shape, format, path, command });
  });
}

/** Every side gets the same series of reads, in which no take comes twice. */
function readsOf({ rows }: Shape, { columns, takes }: Case): (isChecked: boolean) => Read {
  const random = seededRandom(1);
  return (isChecked) => {
    if (!takes) return { columns, isChecked };
    const chosen = new Set<number>();
    while (chosen.size < TAKEN_ROWS) chosen.add(Math.floor(random() * rows));
    return { columns, isChecked, rows: [...chosen].sort((a, b) => a - b) };
  };
}

/** The median milliseconds of each side, after a read that checks them and a round that warms them. */
async function measure(
  sides: Readonly<Record<string, Side>>,
  shape: Shape,
  job: Case,
): Promise<Record<string, number>> {
  const runners = Object.entries(sides).map(([name, side]) => ({ name, side, next: readsOf(shape, job) }));
  let expected: Outcome | undefined;
  for (const { name, side, next } of runners) {
    const found = await side(next(true));
    expected ??= found;
    if (found.rowCount !== (job.takes ? TAKEN_ROWS : shape.rows) || found.checksum !== expected.checksum)
      throw new Error(`${name} read ${JSON.stringify(found)}, and ${runners[0]!.name} ${JSON.stringify(expected)}.`);
  }
  const turns = await interleave(1 + Number(flags.rounds), runners, async ({ side, next }) => {
    const times: number[] = [];
    for (const end = performance.now() + TURN_MILLISECONDS; performance.now() < end; )
      times.push((await side(next(false))).ms);
    return times;
  });
  return Object.fromEntries(runners.map(({ name }, at) => [name, rounded(median(turns[at]!.slice(1).flat()), 2)]));
}

async function run(name: string): Promise<void> {
  const shape = SHAPES[name];
  if (!shape) throw new Error(`There is no data set ${name}. Choose from ${Object.keys(SHAPES).join(', ')}.`);
  const paths: Record<string, string> = {};
  const megabytes: Record<string, number> = {};
  for (const format of FORMATS) {
    const folder = await written(name, shape, format);
    paths[format] = join(folder, 'data');
    const files = await new LocalStorage(folder).walk('.');
    megabytes[format] = rounded(files.reduce((sum, { size }) => sum + size, 0) / 1e6, 1);
  }
  if (flags.prepare) return;
  const db = await open(paths.grebe!);
  const sides = {
    'Grebe reader': await readerSide(paths.grebe!),
    'Grebe SQL': sqlSide(db),
    Vortex: peerSide(peer, 'vortex', paths.vortex!),
    'Vortex mapped': peerSide(peer, 'vortex-mapped', paths.vortex!),
    Lance: peerSide(peer, 'lance', paths.lance!),
  };
  const onVortex = await vortexReaderSide(paths.vortex!, shape.dimension);
  const results: Record<string, object> = {};
  for (const [title, job] of Object.entries(CASES))
    results[title] = await measure(
      job.columns.length > 1 ? sides : { ...sides, 'Grebe on Vortex': onVortex },
      shape,
      job,
    );
  await db.close();
  console.log(
    `${shape.rows} rows of ${shape.dimension} floats. Megabytes: ${JSON.stringify(megabytes)}. Milliseconds:`,
  );
  console.table(results);
}

try {
  console.log(`${machine()}; ${await peer.call('versions', {})}`);
  for (const name of positionals.length > 0 ? positionals : ['article']) await run(name);
} finally {
  await peer.close();
}
