import { GrebeError } from '../../core/errors.ts';
import {
  hasColumnGroups,
  hasDeletionVectors,
  ignoresDeletes,
  mergeEngine,
  unsupportedFeature,
} from '../../lake-reader/table/options.ts';
import type { TableState } from '../../lake-reader/table/warehouse.ts';
import type { TableInfo } from '../../optimizer/plan.ts';

export function requireReadable({ name, unreadableColumns }: TableInfo): void {
  const [unreadable] = unreadableColumns.keys();
  if (unreadable !== undefined) throw unsupportedFeature(name, `the column name ${unreadable}`, 'Rename the column.');
}

/** Refuses an update of the `assigned` columns, or a delete, that the table would ignore or cannot take. */
export function requireEffective(
  { name, schema }: TableState,
  kind: 'update' | 'delete',
  assigned: ReadonlyMap<string, unknown>,
): void {
  const refuse = (message: string): never => {
    throw new GrebeError('UNSUPPORTED', message);
  };
  const reinsert = 'which UPDATE cannot change. Insert the new row and delete the old one.';
  if (hasColumnGroups(schema)) {
    const key = schema.partitionKeys.find((column) => assigned.has(column));
    if (key) refuse(`${key} is a partition column of a data-evolution table, ${reinsert}`);
    if (kind === 'delete' && !hasDeletionVectors(schema)) {
      const remedy = "Set 'deletion-vectors.enabled' = 'true' with ALTER TABLE first.";
      refuse(`${name} has no deletion vectors, without which Paimon's readers would ignore a DELETE. ${remedy}`);
    }
  }
  if (schema.primaryKeys.length === 0) return;
  const key = schema.primaryKeys.find((column) => assigned.has(column));
  if (key) refuse(`${key} is part of the primary key, ${reinsert}`);
  const ignoredBy =
    mergeEngine(schema) === 'first-row'
      ? 'the first-row merge engine'
      : kind === 'delete' && ignoresDeletes(schema) && "the option 'ignore-delete'";
  if (ignoredBy)
    refuse(`${name} has ${ignoredBy}, so ${kind.toUpperCase()} would change nothing. Use INSERT OVERWRITE.`);
}
