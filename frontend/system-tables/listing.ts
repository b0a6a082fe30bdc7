import { type Field, type SqlType, STRING, type Value } from '../../core/types.ts';
import type { TableState, Warehouse } from '../../lake-reader/table/warehouse.ts';

type Rows = readonly (readonly Value[])[];

/** Rows that the frontend makes from metadata. */
export type Listing = Readonly<{ columns: readonly Field[]; rows: Rows }>;

export type SystemTable = (table: TableState, warehouse: Warehouse) => Promise<Listing>;

export const TIMESTAMP: SqlType = { kind: 'timestamp', precision: 3, zoned: false };

export function listing(columns: Readonly<Record<string, SqlType>>, rows: Rows): Listing {
  return { columns: Object.entries(columns).map(([name, type]) => ({ name, type })), rows };
}

export function textListing(names: readonly string[], rows: Rows): Listing {
  return { columns: names.map((name) => ({ name, type: STRING })), rows };
}

/** Each column has its type and its value for an item. Undefined is NULL, and a BIGINT may be a number. */
export function listingOf<T>(
  items: readonly T[],
  columns: Readonly<Record<string, readonly [SqlType, (item: T) => Value | undefined]>>,
): Listing {
  const entries = Object.entries(columns);
  const rowOf = (item: T): Value[] =>
    entries.map(([, [type, read]]) => {
      const value = read(item) ?? null;
      return type.kind === 'bigint' && typeof value === 'number' ? BigInt(value) : value;
    });
  return { columns: entries.map(([name, [type]]) => ({ name, type })), rows: items.map(rowOf) };
}

export function timestampOf(millis: number | bigint | null | undefined): bigint | null {
  return millis === null || millis === undefined ? null : BigInt(millis) * 1000n;
}
