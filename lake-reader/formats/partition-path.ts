import { formatValue } from '../../core/text/format.ts';
import type { Field, SqlType, Value } from '../../core/types.ts';

export type PartitionNaming = Readonly<{
  /** Stands for NULL and blank values. */
  defaultName: string;
  /** Values are named by Java's `toString` of their internal form, so that a DATE is its day number. */
  legacy: boolean;
}>;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that Paimon escapes
const ESCAPED = /[\x00-\x1f\x7f"#%'*/:=?\\{}[\]^]/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: Java's whitespace, which leaves out the no-break spaces
const BLANK = /^[\t-\r\x1c-\x20\u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000]*$/;

/** `k=v/` for each partition column. */
export function partitionPath(fields: readonly Field[], values: readonly Value[], naming: PartitionNaming): string {
  return fields
    .map((field, at) => {
      const text = values[at] === null ? '' : javaText(values[at]!, field.type, naming.legacy);
      return `${escapeName(field.name)}=${escapeName(BLANK.test(text) ? naming.defaultName : text)}/`;
    })
    .join('');
}

function escapeName(name: string): string {
  return name.replace(ESCAPED, (found) => `%${found.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
}

function javaText(value: Value, type: SqlType, legacy: boolean): string {
  if (type.kind === 'float' || type.kind === 'double') return javaFloatText(Number(formatValue(value, type)));
  if (!legacy) return formatValue(value, type);
  if (type.kind === 'date' || type.kind === 'time') return String(value);
  if (type.kind !== 'timestamp') return formatValue(value, type);
  // LocalDateTime prints its fraction in groups of three digits, and no zero fraction or zero seconds.
  const digits = formatValue(value, { ...type, precision: type.precision > 6 ? 9 : 6 });
  return digits
    .replace(' ', 'T')
    .replace(/(000)+$/, '')
    .replace(/(:00)?\.$/, '');
}

function javaFloatText(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  const plain = value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7);
  const [mantissa, exponent] = (plain ? String(value) : value.toExponential()).split('e');
  return `${mantissa!.includes('.') ? mantissa : `${mantissa}.0`}${exponent ? `E${Number(exponent)}` : ''}`;
}
