import { GrebeError } from '../../core/errors.ts';
import type { Field } from '../../core/types.ts';

/** The field that `name` means: the one spelled so, or else one that differs only in case and surrounding space. */
export function findField<T extends Pick<Field, 'name'>>(fields: readonly T[], name: string): T | undefined {
  const folded = foldName(name);
  return fields.find((field) => field.name === name) ?? fields.find((field) => foldName(field.name) === folded);
}

export function foldName(name: string): string {
  return name.trim().normalize().toLowerCase();
}

const SHOWN_NAMES = 20;
const SHOWN_CHARACTERS = 60;

/** Like `findField`. The error does not say where the name stands, which the caller adds. */
export function requireField<T extends Field>(fields: readonly T[], name: string, owner = 'the table'): T {
  const field = findField(fields, name);
  if (field) return field;
  const known = fields.slice(0, SHOWN_NAMES).map((each) => each.name);
  const problem = `${owner} has no column ${JSON.stringify(name.slice(0, SHOWN_CHARACTERS))}.`;
  const more = fields.length > SHOWN_NAMES ? ', ...' : '';
  throw new GrebeError('UNKNOWN_COLUMN', `${problem} Remove it, or name it as one of: ${known.join(', ')}${more}.`);
}
