import { afterAll, beforeAll, expect, test } from 'vitest';
import { FIXTURE_NAMES, FIXTURE_WAREHOUSE, type FixtureName, loadExpected } from '../fixtures/fixtures.ts';
import { fixtureRef, sortedById } from './expectations.ts';
import { JavaOracle, PythonOracle } from './oracle.ts';

const WITH_64_BIT_DELETION_VECTORS: FixtureName[] = ['rq_inner_product', 'level0_partitioned'];
const committed = (name: FixtureName) => fixtureRef(name, FIXTURE_WAREHOUSE);
let java: JavaOracle;
let python: PythonOracle;

beforeAll(async () => {
  [java, python] = await Promise.all([JavaOracle.start(), PythonOracle.start()]);
});
afterAll(() => Promise.all([java.close(), python.close()]));

// Against Java's read of the table as it stands: both skip a pending level 0 under deletion vectors.
test.each(FIXTURE_NAMES.filter((name) => !WITH_64_BIT_DELETION_VECTORS.includes(name)))(
  'pypaimon reads the same rows of %s as Java',
  async (name) => {
    const [byJava, byPython] = await Promise.all([java.read(committed(name)), python.read(committed(name))]);
    expect(sortedById(byPython.rows)).toEqual(sortedById(byJava.rows));
  },
);

test.each(WITH_64_BIT_DELETION_VECTORS)('pypaimon cannot read the 64-bit deletion vectors of %s', async (name) => {
  await expect(python.read(committed(name))).rejects.toThrow('Invalid magic number');
});

test('pypaimon reads the same rows at a tag', async () => {
  const { rows } = await python.read(committed('evolved'), { tag: 'before_changes' });
  expect(sortedById(rows)).toEqual(loadExpected('evolved').tags.before_changes!.rows);
});

// pypaimon scans exactly where a segment left out NULL vectors, so ivf-rq compares only on tables without any.
test.each<FixtureName>(['not_null_vectors', 'evolved', 'flat_l2', 'flat_inner_product', 'flat_cosine'])(
  'pypaimon finds the same rows of %s as Java',
  async (name) => {
    const searches = loadExpected(name).searches.filter(({ nprobe }) => nprobe! > 2 || !name.startsWith('flat'));
    expect(searches).not.toEqual([]);
    for (const { ids, scores: _, ...search } of searches) {
      const { rows } = await python.search(committed(name), { ...search, select: ['id'] });
      expect(rows.flat().sort()).toEqual(ids.toSorted());
    }
  },
);
