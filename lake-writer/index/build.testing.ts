import { columnOf } from '../../core/columns/values.ts';
import { FLOAT_ARRAY } from '../../core/types.ts';
import { buildIndex } from './build.ts';
import { withBuildSettings } from './options.ts';

export const optionsFor = (dimension, overrides = {}) => ({
  column: 'v',
  type: 'ivf-rq',
  dimension,
  metric: 'l2',
  listCount: null,
  bits: 8,
  ...overrides,
});

/** Scans in batches of 100 rows. Null stands for a NULL vector. */
export function inputOf(vectors, overrides = {}) {
  return {
    options: optionsFor(vectors.find(Boolean)?.length ?? 4, overrides),
    rowCount: vectors.length,
    take: async (rows) =>
      columnOf(
        FLOAT_ARRAY,
        Array.from(rows, (row) => vectors[row]),
      ),
    async *scan() {
      for (let first = 0; first < vectors.length; first += 100) {
        yield columnOf(FLOAT_ARRAY, vectors.slice(first, first + 100));
      }
    },
  };
}

/** `settings` are named as in a table's options, less the type's prefix. */
export function inputOfKind(vectors, type, metric, settings = {}) {
  const options = Object.fromEntries(Object.entries(settings).map(([name, value]) => [`${type}.${name}`, `${value}`]));
  const dimension = vectors.find(Boolean)?.length ?? 4;
  return inputOf(vectors, withBuildSettings({ column: 'v', type, dimension, metric }, options));
}

export async function buildInMemory(input) {
  const chunks = [];
  const write = async (...pieces) => {
    await new Promise(setImmediate);
    chunks.push(...pieces.map((piece) => piece.slice()));
  };
  const { vectorCount } = await buildIndex(input, { write });
  return { vectorCount, bytes: Buffer.concat(chunks) };
}
