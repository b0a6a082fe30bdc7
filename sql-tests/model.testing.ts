/** A small seeded generator (mulberry32), so that a failing history replays. */
export function seeded(seed) {
  let state = seed >>> 0;
  const next = () => {
    state = (state + 0x6d2b79f5) >>> 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (bound) => Math.floor(next() * bound);
  return {
    next,
    below,
    pick: (choices) => choices[below(choices.length)],
    list: (length, make) => Array.from({ length }, make),
  };
}

/** `INSERT` with every value as a parameter. */
export function insertInto(table, rows, verb = 'INSERT INTO') {
  const tuples = rows.map((row) => `(${row.map(() => '?').join(', ')})`);
  return [`${verb} ${table} VALUES ${tuples.join(', ')}`, rows.flat()];
}

export function indexOptions(type = 'ivf-rq', metric = 'l2') {
  return {
    'pk-vector.index.columns': 'embedding',
    'fields.embedding.pk-vector.index.type': type,
    'fields.embedding.pk-vector.distance.metric': metric,
  };
}

export function properties(options) {
  return `TBLPROPERTIES (${Object.entries(options)
    .map(([key, value]) => `'${key}' = '${value}'`)
    .join(', ')})`;
}
