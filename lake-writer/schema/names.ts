import { GrebeError } from '../../core/errors.ts';

// What new databases, tables and columns may be called. Names that another engine gave are never checked.

/** Leaves out `$` and `.`, which Paimon reads as a branch, a system table or a qualifier. */
const DIRECTORY_NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_-]*$/u;
/** File systems allow 255, and a name gains a suffix. */
const DIRECTORY_NAME_BYTES = 200;
const SYSTEM_DATABASE = 'sys';
const SYSTEM_COLUMN = /^(_key_|__paimon_|(_sequence_number|_value_kind|_level|_row_id|rowkind)$)/i;

function badName(kind: string, name: string, problem: string, remedy = 'Choose another name.'): GrebeError {
  return new GrebeError('INVALID_ARGUMENT', `${JSON.stringify(name)} cannot name a ${kind}: ${problem}. ${remedy}`);
}

/** Spark, and the file systems of macOS and Windows, take names with the same folding for one. */
function folded(name: string): string {
  return name.normalize('NFC').toLowerCase();
}

function refuseLookalike(kind: string, name: string, others: readonly string[]): void {
  const wanted = folded(name);
  const twin = others.find((other) => other !== name && folded(other) === wanted);
  if (twin !== undefined) throw badName(kind, name, `it differs only by case from ${twin}`);
}

export function checkDirectoryName(kind: 'database' | 'table', name: string, siblings: readonly string[]): void {
  if (!DIRECTORY_NAME.test(name) || Buffer.byteLength(name) > DIRECTORY_NAME_BYTES) {
    const remedy = `Use letters, digits, _ and (after the first character) -, in at most ${DIRECTORY_NAME_BYTES} bytes.`;
    throw badName(kind, name, 'it is not a safe name for a directory', remedy);
  }
  if (kind === 'database' && folded(name) === SYSTEM_DATABASE) throw badName(kind, name, 'Paimon reserves it');
  refuseLookalike(kind, name, siblings);
}

/** For a column or a field of a ROW. */
export function checkFieldName(name: string, siblings: readonly string[]): void {
  if (name === '' || name !== name.trim() || /[\p{Cc}\p{Cs}]/u.test(name)) {
    throw badName('column', name, 'it is empty, has space at an end or has a control character');
  }
  if (siblings.includes(name)) {
    throw new GrebeError('ALREADY_EXISTS', `There is already a column called ${name}. Choose another name.`);
  }
  refuseLookalike('column', name, siblings);
}

export function checkColumnName(name: string, siblings: readonly string[]): void {
  if (SYSTEM_COLUMN.test(name)) throw badName('column', name, 'Paimon reserves it for a system column');
  if (name.startsWith('$')) throw badName('column', name, 'names that begin with $ are for computed columns');
  checkFieldName(name, siblings);
}

/** The field that a statement means by `name`. Paimon allows names that differ only in case, so the exact one goes first. */
export function fieldNamed<T extends Readonly<{ name: string }>>(fields: readonly T[], name: string): T | undefined {
  const lower = name.toLowerCase();
  return fields.find((field) => field.name === name) ?? fields.find((field) => field.name.toLowerCase() === lower);
}
