import { type Batch, sliceBatch } from '../../core/columns/batch.ts';
import type { Column } from '../../core/columns/column.ts';
import { GrebeError } from '../../core/errors.ts';
import { BATCH_BYTES, LIMITS } from '../../core/limits.ts';
import { isFloatArray } from '../../core/types.ts';
import { BadValue, conformBatch } from '../conform.ts';
import type { TargetColumn } from '../target.ts';
import { evenBatches, rowBytes } from './batch-size.ts';
import { findField, requireField } from './column-names.ts';
import { errorAt, type Input, type Rows, rowTooLong, UNEVEN_UPDATE } from './input.ts';
import { readRows } from './readers.ts';
import { VECTOR_COLUMN } from './vector-files.ts';

/**
 * The rows of all inputs as conformed batches of about BATCH_BYTES. A bad row is named by file, line or row, and column.
 * `inferred` says that a sample chose the column types, so text that would have chosen another ('007') is refused.
 */
export function loadBatches(
  inputs: readonly Input[],
  target: readonly TargetColumn[],
  { inferred = false } = {},
): AsyncIterable<Batch> {
  return evenBatches(conformedBatches(inputs, target, inferred));
}

async function* conformedBatches(
  inputs: readonly Input[],
  target: readonly TargetColumn[],
  inferred: boolean,
): AsyncIterable<Batch> {
  const generated = target.find((column) => column.generated)?.name;
  let updated: readonly string[] | undefined;
  let givesKeys: boolean | undefined;
  for (const input of inputs) {
    let rowsBefore = 0;
    for await (const rows of readRows(input, target, inferred)) {
      const batch = byTableNames(input, rows, target);
      const placeOf = (row: number): string => (rows.lines ? `Line ${rows.lines[row]}` : `Row ${rowsBefore + row + 1}`);
      if (generated !== undefined && rows.rowCount > 0) {
        givesKeys ??= batch.columns.has(generated);
        if (givesKeys !== batch.columns.has(generated)) {
          const problem = 'some rows give it and others leave it to be numbered. Give it in all rows or in none.';
          throw errorAt(input, `${placeOf(0)}, column ${generated}`, problem);
        }
      }
      if (target[0]!.kept && rows.rowCount > 0) {
        updated ??= [...batch.columns.keys()];
        const odd = target.find(({ name }) => updated!.includes(name) !== batch.columns.has(name));
        if (odd) throw errorAt(input, `${placeOf(0)}, column ${odd.name}`, UNEVEN_UPDATE);
      }
      for (const [start, part] of splitBatch(batch)) {
        if (rowBytes(part) > LIMITS.loadedRowBytes) throw rowTooLong(input, placeOf(start), 'Shorten its values.');
        try {
          yield conformBatch(part, target);
        } catch (error) {
          if (!(error instanceof BadValue)) throw error;
          throw errorAt(input, `${placeOf(start + error.row)}, column ${error.column}`, error.problem, error.code);
        }
      }
      rowsBefore += rows.rowCount;
    }
  }
}

function byTableNames(input: Input, rows: Rows, target: readonly TargetColumn[]): Batch {
  const columns = new Map<string, Column>();
  const holdsOnlyVectors = input.format === 'npy' || input.format === 'fvecs';
  for (const [given, column] of rows.columns) {
    try {
      const { name } = requireField(target, holdsOnlyVectors ? vectorColumnOf(target) : given);
      if (columns.has(name)) throw new GrebeError('BAD_DATA', `two columns are named ${name}. Remove one.`);
      columns.set(name, column);
    } catch (error) {
      throw error instanceof GrebeError ? errorAt(input, 'The schema', error.message, error.code) : error;
    }
  }
  return { rowCount: rows.rowCount, columns };
}

function vectorColumnOf(target: readonly TargetColumn[]): string {
  const vectors = target.filter((column) => isFloatArray(column.type));
  return vectors.length === 1 && !findField(target, VECTOR_COLUMN) ? vectors[0]!.name : VECTOR_COLUMN;
}

/** Slices of about BATCH_BYTES, or of one row, each with its first row. */
function* splitBatch(batch: Batch, first = 0): Iterable<readonly [number, Batch]> {
  const parts = Math.min(Math.round(rowBytes(batch) / BATCH_BYTES), batch.rowCount);
  if (parts <= 1 && batch.rowCount > 0) yield [first, batch];
  for (let part = 0; parts > 1 && part < parts; part++) {
    const [start, end] = [part, part + 1].map((edge) => Math.floor((batch.rowCount * edge) / parts));
    yield* splitBatch(sliceBatch(batch, start!, end!), first + start!);
  }
}
