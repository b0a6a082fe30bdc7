import { afterAll, beforeAll, expect, test } from 'vitest';
import { Cluster, scratchWarehouse } from '../cluster.testing.ts';
import { Race } from '../racing.testing.ts';
import { create, KINDS } from '../real-faults.testing.ts';
import { JavaOracle } from './oracle.ts';

const ROUNDS = Number(process.env.ROUNDS ?? 6);
const warehouse = scratchWarehouse();
let [java, ...servers] = [];
beforeAll(async () => {
  [java, ...servers] = await Promise.all([JavaOracle.start(), Cluster.start(warehouse), Cluster.start(warehouse)]);
});
afterAll(() => Promise.all([java, ...servers].map((each) => each.close())));

test.each(Object.keys(KINDS))(
  'two processes race on a %s table, and Java writes between their rounds',
  async (kind) => {
    await create(servers[0], kind, kind);
    const table = { warehouse, table: `default.${kind}` };
    const race = new Race(kind, servers);
    for (let round = 0; round < ROUNDS; round++) {
      await race.round();
      expect((await java.read(table)).rows.sort(([a], [b]) => a - b)).toEqual(race.rows);
      await race.add((rows) => java.write({ ...table, options: { 'write-only': 'true' } }, rows));
    }
    await race.round();
    console.log(`${kind}: ${race.acknowledged} statements acknowledged, ${race.conflicts} conflicts reported`);
  },
);
