import { isolated } from './isolation.testing.ts';
// The mocks must be in place before the engine loads.

import { seeded } from '../model.testing.ts';
import { isExplained } from './explanation.testing.ts';
import { createTable, EMPTY, scan, TABLES, Workload } from './workload.testing.ts';
import { Crash, FAULTS, World } from './world.testing.ts';

export const KINDS = Object.keys(TABLES);
const CLIENTS = 3;
const REQUESTS_EACH = 3;
const SENDINGS = 4;
const USUAL_CALLS = 700;

/** Clients that note what they ask and hear. */
class Clients {
  records = [];
  /** Errors that nothing in the history accounts for. */
  surprises = [];
  #world;
  #time = 0;
  #mayExpire = false;

  constructor(world) {
    this.#world = world;
  }

  /** Sends the requests in turn, through a process of their own and through a new one after a crash. */
  async send(requests) {
    const world = this.#world;
    let process = world.start();
    for (const request of requests) {
      const record = { request, sent: this.#time++, reply: null, isUncertain: false, errors: [] };
      this.records.push(record);
      this.#mayExpire ||= request.expires;
      do {
        record.reply = await world.in(process, request.run).catch((error) => {
          this.#note(record, process, error);
          if (error instanceof Crash) process = world.start();
          return null;
        });
      } while (!record.reply && request.isRepeatable && record.errors.length < SENDINGS);
      if (record.reply) record.isUncertain = false;
      record.ended = this.#time++;
    }
    await world.in(process, () => process.idle()).catch((error) => error instanceof Crash || Promise.reject(error));
  }

  #note(record, process, error) {
    const isCrash = error instanceof Crash;
    record.errors.push(isCrash ? 'crash' : `${error.code}: ${error.message}`);
    const isUncertain = isCrash || /may or may not/.test(error.message);
    record.isUncertain ||= isUncertain;
    const expected = ['COMMIT_CONFLICT', record.request.mayFailWith];
    if (process.hasMetFault || (this.#mayExpire && isUncertain)) expected.push('STORAGE_ERROR');
    if (this.#mayExpire) expected.push('SNAPSHOT_EXPIRED');
    if (!isCrash && !(error.code && expected.includes(error.code))) this.surprises.push(error);
  }
}

/** Up to four faults. Since calls that decide a commit are few, one in every other history gets a fault of its own. */
export function faultsOf(seed) {
  const random = seeded(seed ^ 0xfa17);
  const anywhere = random.list(random.below(4), () => [random.below(USUAL_CALLS), random.pick(FAULTS)]);
  return random.below(2) ? anywhere : [...anywhere, [`commit ${random.below(6)}`, random.pick(FAULTS)]];
}

/**
 * Runs the history of a seed, with `faults` by the position of their storage call. It gives the calls that raced, the store
 * and the rows at the end, and a `problem` if what clients saw breaks a promise.
 */
export function runHistory(seed, faults = []) {
  return isolated(seed, async (tick) => {
    const [random, kind] = [seeded(seed), KINDS[seed % KINDS.length]];
    const workload = new Workload(random, kind);
    const world = new World(seeded(~seed), tick);
    const clients = new Clients(world);
    const create = { text: createTable(kind), run: (process) => process.sql(create.text), read: null };
    const early = [workload.addColumn(), kind === 'evolving' && workload.index()].filter(
      (each) => each && random.below(2),
    );
    await world.run(clients.send([create, workload.insert(8), ...early]));

    world.expect(faults);
    const scripts = random.list(CLIENTS, () => random.list(REQUESTS_EACH, () => workload.next()));
    await world.run(Promise.all(scripts.map((script) => clients.send(script))));
    const [{ calls }, raced] = [world, clients.records.length];

    // Whatever was left behind, a new process must be able to go on.
    world.expect([]);
    const closing = [scan(), workload.search(), workload.insert(), workload.compact(), workload.expire()];
    await world.run(clients.send(closing));
    await world.run(clients.send([workload.search(), scan()]));

    const { records, surprises } = clients;
    const counts = ({ request, reply, isUncertain }) => request.read && (reply || (isUncertain && !request.isQuery));
    const verdict =
      surprises[0]?.stack ||
      (records.slice(raced).some(({ reply }) => !reply) && 'The table is left unusable.') ||
      (!isExplained(records.filter(counts), EMPTY) && 'No order explains the replies.');
    const story = () => [
      `Seed ${seed}, table ${kind}, faults ${JSON.stringify(faults)}: ${verdict}`,
      ...records.map(describe),
    ];
    return {
      calls,
      records,
      store: world.store,
      rows: records.at(-1).reply?.rows,
      problem: verdict ? story().join('\n') : null,
    };
  });
}

function describe({ request, sent, ended, reply, errors }) {
  return `${sent}-${ended} ${request.text} -> ${[...errors, ...(reply ? [JSON.stringify(reply)] : [])].join('; ')}`;
}
