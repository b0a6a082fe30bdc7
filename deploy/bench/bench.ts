import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { unlessAborted } from '../../core/concurrency.ts';
import { GrebeError, messageOf } from '../../core/errors.ts';
import { Client, withServer } from './client.ts';
import { clustered, type Shape } from './clustered.ts';
import type { Contender, Search } from './contender.ts';
import { exactNeighbours } from './exact.ts';
import { LANCE_INDEXES, lanceContender, type Store } from './lancedb.ts';
import { LANCEDB_VERSION, loadLanceDb } from './lancedb-package.ts';
import { type Course, type Effort, type Entry, type Measurement, measure } from './measure.ts';
import { type Build, type MemoryUse, machine, makeReportFolder, type Report, saveReport } from './report.ts';
import { sweep } from './sweep.ts';
import { createStatement, fillTable, grebeContender, type Table } from './table.ts';
import { figure, markdown, tablesOf } from './tables.ts';
import { queriesPerSecond } from './timing.ts';
import { type Match, match } from './tune.ts';
import { userVectors, type VectorFiles } from './user-vectors.ts';
import type { Vectors } from './vectors.ts';

export type BenchOptions = Shape &
  VectorFiles &
  Effort &
  Readonly<{
    /** A scratch warehouse if there is none. */
    target?: URL | string;
    backends: number;
    memory: number;
    threads?: number;
    buckets: number;
    keepAs?: string;
    k: readonly number[];
    select: readonly ('ids' | 'vectors')[];
    nprobe?: readonly number[];
    refine: readonly number[];
    recall?: readonly number[];
    peer?: 'lancedb';
    peerDir: string;
    out?: string;
  }>;

type Run = Readonly<{ options: BenchOptions; data: Vectors; scratch: string; signal: AbortSignal }>;

const PEER_RECALLS = [0.95, 0.99];
/** A server's compiler needs thousands of queries before it has optimized their path. */
const WARM_UP_ROUNDS = 10;

export async function bench(options: BenchOptions): Promise<void> {
  const data = await dataOf(options);
  if (options.out !== undefined) makeReportFolder(options.out);
  const scratch = mkdtempSync(join(tmpdir(), 'grebe-bench-'));
  const cancel = new AbortController();
  // The first signal lets the run clean up. A second one ends the process.
  const interrupt = (): void => cancel.abort(new GrebeError('CANCELLED', 'Interrupted, so there is no report.'));
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, interrupt);
  try {
    const run = { options, data, scratch, signal: cancel.signal };
    const report = await connected(run, (client) => inOwnTable(run, client));
    const tables = tablesOf(report);
    const facts = Object.entries(report.facts).map(([name, text]) => `${name}: ${text}\n`);
    console.log([facts.join(''), ...tables.map(markdown)].join('\n'));
    if (options.out === undefined) return;
    saveReport(options.out, report, tables);
    console.log(`The report is ${join(options.out, 'report.html')}.`);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function dataOf(options: BenchOptions): Promise<Vectors> {
  const refuse = (message: string): never => {
    throw new GrebeError('INVALID_ARGUMENT', message);
  };
  const { files, queryFile, keepAs, target, k } = options;
  if (files.length === 0 && queryFile !== undefined)
    refuse('--query-file has no rows to search. Name their files too.');
  if (keepAs !== undefined && target === undefined) {
    refuse('--keep-as cannot keep a table of a scratch warehouse. Give --warehouse or --url too.');
  }
  const data = files.length > 0 ? await userVectors(options) : clustered(options);
  if (data.queries.length === 0) refuse(`${queryFile} has no rows. Give a file with at least one query.`);
  if (Math.max(...k) > data.rows) refuse(`K = ${Math.max(...k)} is more than the ${data.rows} rows. Lower --k.`);
  return data;
}

function connected({ options, scratch }: Run, work: (client: Client) => Promise<Report>): Promise<Report> {
  const { target = folderIn(scratch, 'warehouse'), backends, memory, threads } = options;
  if (target instanceof URL) {
    const client = new Client(target);
    return work(client).finally(() => client.close());
  }
  return withServer(target, backends, work, [`--memory=${memory}`, ...(threads ? [`--threads=${threads}`] : [])]);
}

function folderIn(parent: string, name: string): string {
  mkdirSync(join(parent, name));
  return join(parent, name);
}

/** A table is dropped only after this run's own CREATE has succeeded. */
async function inOwnTable(run: Run, client: Client): Promise<Report> {
  const { options, data, signal } = run;
  const name = options.keepAs ?? `grebe_bench_${randomBytes(6).toString('hex')}`;
  const table = { name: name.includes('.') ? name : `default.${name}`, buckets: options.buckets, data };
  await client.json({ sql: createStatement(table) }).catch((error) => {
    if (error.code !== 'ALREADY_EXISTS') throw error;
    throw new GrebeError(
      error.code,
      `${table.name} exists, and a benchmark fills only a new table. Give another --keep-as.`,
    );
  });
  try {
    const builds: Build[] = [];
    await timed(builds, 'Grebe: load and index', () => fillTable(client, table.name, data, signal));
    return await unlessAborted(compete(run, client, table, builds), signal);
  } finally {
    // A scratch warehouse goes as a whole.
    if (options.keepAs === undefined && options.target !== undefined) await drop(run, client, table);
  }
}

/** Ctrl-C in a terminal also ends a server that this run started, so one may have to be started again. */
async function drop({ options: { target } }: Run, client: Client, { name }: Table): Promise<void> {
  const dropThrough = (through: Client): Promise<unknown> => through.json({ sql: `DROP TABLE ${name}` });
  await dropThrough(client)
    .catch((error) => (typeof target === 'string' ? withServer(target, 0, dropThrough) : Promise.reject(error)))
    .catch((error) => console.error(`Cannot drop ${name}: ${messageOf(error)}. Drop it yourself.`));
}

async function timed(builds: Build[], name: string, work: () => Promise<void>): Promise<void> {
  const started = performance.now();
  await work();
  builds.push({ name, seconds: (performance.now() - started) / 1000 });
}

async function peersOf({ options, data, scratch }: Run, builds: Build[]): Promise<Contender[]> {
  if (options.peer === undefined) return [];
  const store: Store = async (name, _, build) => {
    const folder = folderIn(scratch, name);
    await timed(builds, `LanceDB: ${name === 'rows' ? 'load' : name}`, () => build(folder));
    return folder;
  };
  return [await lanceContender(await loadLanceDb(resolve(options.peerDir)), data, LANCE_INDEXES, store)];
}

/** The defaults, and then what was asked for. */
async function grebeEntries(course: Course, search: Search, { nprobe, refine }: BenchOptions): Promise<Entry[]> {
  const entries: Entry[] = [{ ...course, setting: {} }];
  for (const [at, factor] of refine.entries()) {
    // Each factor is swept apart, or it could be left out as beaten by another.
    const contender = { ...course.contender, ladders: () => [course.contender.ladders(search)[at]!] };
    const given = nprobe?.map((width) => ({ ...course, setting: { refine: factor, nprobe: width } }));
    entries.push(...(given ?? (await sweep({ ...course, contender }, search))));
  }
  return entries;
}

async function compete(run: Run, client: Client, table: Table, builds: Build[]): Promise<Report> {
  const { options, data } = run;
  const { queries } = data;
  const effort = { ...options, longestPassSeconds: 2 * options.seconds };
  const exact = await exactNeighbours(data, Math.max(...options.k));
  const grebe: Course = { contender: grebeContender(client, table, options.refine), queries, exact };
  const peers = (await peersOf(run, builds)).map((contender) => ({ contender, queries, exact }));
  const warm = { k: Math.min(...options.k) };
  await queriesPerSecond(
    queries,
    (query) => grebe.contender.ask!(query, warm, {}),
    4,
    WARM_UP_ROUNDS * options.seconds,
  );

  const [measurements, matches]: [Measurement[], Match[]] = [[], []];
  for (const search of options.k.flatMap((k) =>
    options.select.map((what) => ({ k, withVectors: what === 'vectors' })),
  )) {
    const entries = await grebeEntries(grebe, search, options);
    for (const peer of peers) entries.push(...(await sweep(peer, search)));
    measurements.push(...(await measure(entries, search, effort)));
    for (const target of options.recall ?? (options.peer ? PEER_RECALLS : [])) {
      matches.push(await match([grebe, ...peers], search, target, effort));
    }
  }
  const memory = await memoryOf(options, client);
  return { title: `Grebe on ${data.name}`, facts: factsOf(run), builds, memory, sweep: measurements, matches };
}

async function memoryOf({ target, backends, peer }: BenchOptions, client: Client): Promise<MemoryUse[]> {
  const isWhole = !(target instanceof URL) && backends === 0;
  // A proxy may keep the metrics to itself.
  const residentBytes = await client.metric('process_resident_memory_bytes').catch(() => undefined);
  return [
    ...(residentBytes ? [{ process: isWhole ? 'Grebe' : "Grebe's frontend", residentBytes }] : []),
    ...(peer
      ? [{ process: 'LanceDB with all its indexes, and the client', residentBytes: process.memoryUsage.rss() }]
      : []),
  ];
}

function factsOf({ options, data }: Run): Report['facts'] {
  const { target, backends, buckets, files, seed, rounds, peer } = options;
  const { version } = createRequire(import.meta.url)('#package');
  const started = `${version} over HTTP, ${backends === 0 ? 'backend embedded' : `backend processes: ${backends}`}`;
  const source = files.length > 0 ? data.name : `generated from seed ${seed}`;
  return {
    Data: `${figure(data.rows)} × ${data.dimension}, ${data.metric}, ${source}`,
    Grebe: `${target instanceof URL ? target.origin : started}, buckets: ${buckets}`,
    ...(peer && { Peer: `LanceDB ${LANCEDB_VERSION}, in the client's process` }),
    Method: `${data.queries.length} queries, warm, interleaved rounds: ${rounds}`,
    Client: machine(),
    Date: new Date().toISOString().slice(0, 10),
  };
}
