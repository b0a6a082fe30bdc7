import type { Batch } from '../../core/columns/batch.ts';
import { type Column, fixedColumn, listColumn } from '../../core/columns/column.ts';
import { concatColumns, takeColumn } from '../../core/columns/select.ts';

type Gather<T> = (rows: Int32Array) => T;

/** Takes rows from batches that are numbered as if they lay end to end, without first joining their vectors. */
export function rowGatherer(batches: readonly Batch[]): Gather<Batch> {
  const gatherers = [...batches[0]!.columns.keys()].map((name) => {
    const parts = batches.map((batch) => batch.columns.get(name)!);
    return [name, parts.every(holdsPlainFloats) ? vectorGatherer(parts) : joinedGatherer(parts)] as const;
  });
  return (rows) => ({ rowCount: rows.length, columns: new Map(gatherers.map(([name, take]) => [name, take(rows)])) });
}

function holdsPlainFloats({ type, children }: Column): boolean {
  return type.kind === 'array' && children[0]!.values instanceof Float32Array && children[0]!.nulls === null;
}

function joinedGatherer(parts: readonly Column[]): Gather<Column> {
  const whole = concatColumns(parts);
  return (rows) => takeColumn(whole, rows);
}

function vectorGatherer(parts: readonly Column[]): Gather<Column> {
  const rowCount = parts.reduce((sum, part) => sum + part.length, 0);
  const [partOf, placeOf] = [new Int32Array(rowCount), new Int32Array(rowCount)];
  for (let part = 0, row = 0; part < parts.length; part++) {
    for (let place = 0; place < parts[part]!.length; place++, row++) {
      partOf[row] = part;
      placeOf[row] = place;
    }
  }
  const { type, children } = parts[0]!;
  const hasNulls = parts.some((part) => part.nulls !== null);
  return (rows) => {
    const offsets = new Int32Array(rows.length + 1);
    const nulls = hasNulls ? new Uint8Array(rows.length) : null;
    for (let at = 0; at < rows.length; at++) {
      const part = parts[partOf[rows[at]!]!]!;
      const place = placeOf[rows[at]!]!;
      offsets[at + 1] = offsets[at]! + part.offsets[place + 1]! - part.offsets[place]!;
      if (nulls) nulls[at] = part.nulls?.[place] ?? 0;
    }
    const floats = new Float32Array(offsets[rows.length]!);
    for (let at = 0; at < rows.length; at++) {
      const part = parts[partOf[rows[at]!]!]!;
      const place = placeOf[rows[at]!]!;
      const source = part.children[0]!.values as Float32Array;
      floats.set(source.subarray(part.offsets[place], part.offsets[place + 1]), offsets[at]);
    }
    return listColumn(type, offsets, fixedColumn(children[0]!.type, floats), nulls);
  };
}
