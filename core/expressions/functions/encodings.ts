import { isUtf8 } from 'node:buffer';
import { GrebeError } from '../../errors.ts';
import { BIGINT, STRING } from '../../types.ts';
import { castTo, toCount, toText } from '../coerce.ts';
import type { FunctionDefinition } from '../definition.ts';
import { isInteger } from '../numbers.ts';
import { define, type Parameter } from './signature.ts';
import { onValues } from './text-builder.ts';

type Data = string | Uint8Array;

const toData: Parameter = (arg) => (arg.type.kind === 'bytes' ? arg : toText(arg));

function digest(algorithm: string, data: Data): string {
  // Not imported, which would load it at every start.
  return process.getBuiltinModule('node:crypto').createHash(algorithm).update(data).digest('hex');
}

function sha2(data: Data, bits: number): string {
  if ([224, 256, 384, 512].includes(bits)) return digest(`sha${bits}`, data);
  throw new GrebeError('INVALID_ARGUMENT', `sha2 has no digest of ${bits} bits. Ask for 224, 256, 384 or 512.`);
}

function hex(value: Data | bigint): string {
  const digits =
    typeof value === 'bigint' ? BigInt.asUintN(64, value).toString(16) : Buffer.from(value).toString('hex');
  return digits.toUpperCase();
}

function decode(text: string, encoding: 'hex' | 'base64'): string | null {
  const bytes = Buffer.from(text, encoding);
  return isUtf8(bytes) ? bytes.toString() : null;
}

export const ENCODINGS: readonly FunctionDefinition[] = [
  define(
    'hex(x)',
    'The bytes of a text, or the 64 bits of an integer, in hexadecimal.',
    [(arg, name) => (isInteger(arg.type) ? castTo(arg, BIGINT) : toData(arg, name))],
    STRING,
    onValues(hex),
  ),
  define(
    'unhex(text)',
    'The text that pairs of hexadecimal digits spell; empty for other input, and NULL if it is not UTF-8.',
    [toText],
    STRING,
    onValues((text: string) => (text.length % 2 === 0 && /^[\da-f]*$/i.test(text) ? decode(text, 'hex') : '')),
  ),
  define(
    'to_base64(text)',
    'A text or BYTES in Base64.',
    [toData],
    STRING,
    onValues((data: Data) => Buffer.from(data).toString('base64')),
  ),
  define(
    'from_base64(text)',
    'The text that Base64 spells; NULL for other input, or if it is not UTF-8.',
    [toText],
    STRING,
    onValues((text: string) =>
      text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text) ? decode(text, 'base64') : null,
    ),
  ),
  define(
    'md5(text)',
    'The MD5 digest, in hexadecimal.',
    [toData],
    STRING,
    onValues((data: Data) => digest('md5', data)),
  ),
  define(
    'sha1|sha(text)',
    'The SHA-1 digest, in hexadecimal.',
    [toData],
    STRING,
    onValues((data: Data) => digest('sha1', data)),
  ),
  define(
    'sha2(text, bits)',
    'The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal.',
    [toData, toCount],
    STRING,
    onValues(sha2),
  ),
];
