import { entryIdentity } from '../../lake-reader/formats/manifest.ts';
import type { StoredField } from '../../lake-reader/formats/schema.ts';
import { type FileRange, uniteRanges } from '../../lake-reader/scan/ranges.ts';
import type { TableState, Warehouse } from '../../lake-reader/table/warehouse.ts';
import { conflict, LostRace } from '../commit/commit.ts';
import { isOwn } from '../commit/ledger.ts';
import type { RangeUpdate } from './backfill.ts';
import { lastWriteOf, rangeHolding } from './table-ranges.ts';

/** Which columns and row ids a commit updated. The spans may also hold rows that it left alone. */
type Footprint = Readonly<{ fieldIds: readonly number[]; spans: readonly FileRange[] }>;

const PROPERTY = 'grebe.updated.v1';
const MOST_LISTED_ROWS = 100;

/** A file holds all the rows of its range, so only this tells a later writer which of them were meant. */
export function footprintProperty(
  fields: readonly StoredField[],
  updates: readonly RangeUpdate[],
): Record<string, string> {
  const isFew = updates.reduce((sum, { rows }) => sum + rows.count, 0) <= MOST_LISTED_ROWS;
  const spans = updates.flatMap(({ range: { firstRowId }, rows }) => {
    const places = rows.rowsBetween(0, rows.length);
    const span = (first: number, last: number): FileRange => ({
      start: firstRowId + first,
      end: firstRowId + last + 1,
    });
    return isFew ? [...places].map((place) => span(place, place)) : span(places[0]!, places.at(-1)!);
  });
  const footprint: Footprint = { fieldIds: fields.map((field) => field.id), spans: uniteRanges(spans) };
  return { [PROPERTY]: JSON.stringify(footprint) };
}

/**
 * Throws unless the files that were written for `base` can join `latest`. The error is a `LostRace` if another writer
 * set the same columns of the same rows, or may have; otherwise only the files moved, and the work can be done again.
 */
export async function requireUndisturbed(
  warehouse: Warehouse,
  [base, latest]: readonly [TableState, TableState],
  fields: readonly StoredField[],
  updates: readonly RangeUpdate[],
): Promise<void> {
  if (base === latest) return;
  let isDisturbed = false;
  for (const update of updates) {
    const { range, removed } = update;
    const now = rangeHolding(latest, range);
    const live = new Set(now?.entries.map(entryIdentity));
    const rewritten = fields.filter(({ id }) => now && lastWriteOf(latest, now, id) > (base.snapshot?.id ?? 0));
    if (rewritten.length > 0 && (await mayHaveSetSameRows(warehouse, [base, latest], rewritten, update))) {
      const names = rewritten.map((field) => field.name).join(', ');
      throw new LostRace(base.name, `another writer changed ${names} of the same rows first`);
    }
    isDisturbed ||=
      rewritten.length > 0 ||
      now?.rowCount !== range.rowCount ||
      !removed.every((each) => live.has(entryIdentity(each)));
  }
  if (isDisturbed) throw conflict(base.name, 'another writer replaced the files of the same rows');
}

async function mayHaveSetSameRows(
  warehouse: Warehouse,
  [base, latest]: readonly [TableState, TableState],
  fields: readonly StoredField[],
  { range: { firstRowId, rowCount }, rows }: RangeUpdate,
): Promise<boolean> {
  const meets = ({ start, end }: FileRange): boolean =>
    rows.countBetween(Math.max(start - firstRowId, 0), Math.min(end - firstRowId, rowCount)) > 0;
  for (let id = base.snapshot!.id + 1; id <= latest.snapshot!.id; id++) {
    const snapshot = await warehouse.snapshot(latest.path, id);
    if (snapshot?.commitKind === 'COMPACT') continue;
    if (!snapshot || !isOwn(snapshot)) return true;
    const footprint: Footprint | null = JSON.parse(snapshot.properties?.[PROPERTY] ?? 'null');
    if (footprint && fields.some((field) => footprint.fieldIds.includes(field.id)) && footprint.spans.some(meets))
      return true;
  }
  return false;
}
