import { GrebeError } from '../../core/errors.ts';
import { isFloating, isNumeric } from '../../core/expressions/numbers.ts';
import { LIMITS } from '../../core/limits.ts';
import { BIGINT, type Field, FLOAT, type SqlType, STRING } from '../../core/types.ts';
import { findField, foldName } from './column-names.ts';
import type { Input, Sampled } from './input.ts';
import { sampleColumns } from './readers.ts';

export type Choices = Readonly<{ primaryKey?: readonly string[]; vectorColumn?: string }>;

export type InferredTable = Readonly<{
  columns: readonly Field[];
  primaryKey: readonly string[];
  /** The key is an added column that the writer numbers. */
  numbered: boolean;
  /** The column to index, if there is one. */
  vectorColumn: string | undefined;
}>;

/** A table for the first input that names any columns. Inputs must be files, since they are read again to load. */
export async function inferTable(inputs: readonly Input[], choices: Choices): Promise<InferredTable> {
  let sampled: Sampled[] = [];
  for (const input of inputs) if (sampled.length === 0) sampled = await sampleColumns(input);
  if (sampled.length === 0) {
    throw new GrebeError('BAD_DATA', 'The input is empty, so it shows no columns. Give a file that has rows.');
  }
  const names = sampled.map(({ name }) => foldName(name));
  const repeated = names.find((name, at) => names.indexOf(name) !== at);
  if (repeated !== undefined) throw new GrebeError('BAD_DATA', `Two columns are named ${repeated}. Rename one.`);

  const vector = chooseVector(sampled, choices.vectorColumn);
  const columns = sampled.map((column) => ({ name: column.name, type: columnType(column, column === vector) }));
  const vectorColumn = vector?.name;
  if (choices.primaryKey) {
    const primaryKey = choices.primaryKey.map((name) => named(sampled, name, '--primary-key').name);
    return { columns, primaryKey, numbered: false, vectorColumn };
  }
  const key = ['id', 'row_id'].find((name) => !names.includes(name));
  if (key === undefined) {
    const problem = 'The input has columns named id and row_id, which leaves no name for a row-number key.';
    throw new GrebeError('INVALID_ARGUMENT', `${problem} Name the key with --primary-key.`);
  }
  return { columns: [{ name: key, type: BIGINT }, ...columns], primaryKey: [key], numbered: true, vectorColumn };
}

function namesOf(columns: readonly Sampled[]): string {
  return columns.map(({ name }) => name).join(', ');
}

function named(sampled: readonly Sampled[], name: string, flag: string): Sampled {
  const column = findField(sampled, name);
  if (column) return column;
  throw new GrebeError('UNKNOWN_COLUMN', `The input has no column ${name}. Give ${flag} one of: ${namesOf(sampled)}.`);
}

function holdsLists({ type, lengths }: Sampled, isElement: (type: SqlType) => boolean): boolean {
  const length = lengths?.first ?? 0;
  return type.kind === 'array' && isElement(type.element) && length >= 1 && length <= LIMITS.vectorDimensions;
}

const VECTOR_NAME = /embed|vector|(^|_)(emb|vec|v)s?($|_)/i;

function chooseVector(sampled: readonly Sampled[], name: string | undefined): Sampled | undefined {
  if (name !== undefined) {
    const column = named(sampled, name, '--vector-column');
    if (holdsLists(column, isNumeric)) return column;
    const problem = `The first rows of column ${column.name} hold no vectors.`;
    throw new GrebeError('INVALID_ARGUMENT', `${problem} Give --vector-column a column of lists of numbers.`);
  }
  const floats = sampled.filter((column) => holdsLists(column, isFloating) && column.lengths!.fixed);
  // Whole numbers may as well be tokens, and uneven lengths may be one bad row. There the name decides.
  const byName = sampled.filter((column) => holdsLists(column, isNumeric) && VECTOR_NAME.test(column.name));
  const candidates = [...new Set([...floats, ...byName])];
  if (candidates.length <= 1) return candidates[0];
  const problem = `Several columns hold vectors: ${namesOf(candidates)}.`;
  throw new GrebeError('INVALID_ARGUMENT', `${problem} Name the one to index with --vector-column.`);
}

/** Only the indexed column is narrowed to FLOAT; other lists of doubles keep their digits. */
function columnType(column: Sampled, indexed: boolean): SqlType {
  const isVector = indexed || (holdsLists(column, ({ kind }) => kind === 'float') && column.lengths!.fixed);
  return isVector ? { kind: 'array', element: FLOAT, dimension: column.lengths!.first } : storable(column.type);
}

/** A part that held only NULLs becomes STRING, which takes whatever comes later. */
export function storable(type: SqlType): SqlType {
  switch (type.kind) {
    case 'null':
      return STRING;
    case 'array':
      return { kind: 'array', element: storable(type.element) };
    case 'map':
      return { kind: 'map', key: storable(type.key), value: storable(type.value) };
    case 'row':
      return { kind: 'row', fields: type.fields.map(({ name, type: field }) => ({ name, type: storable(field) })) };
    default:
      return type;
  }
}
