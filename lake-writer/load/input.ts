import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Column } from '../../core/columns/column.ts';
import { type ErrorCode, GrebeError, messageOf } from '../../core/errors.ts';
import { LIMITS, MiB } from '../../core/limits.ts';
import type { Field } from '../../core/types.ts';
import type { Format } from './formats.ts';
import type { TextParser } from './text/read-text.ts';

/** One file or request body of a load. */
export type Input = Readonly<{
  /** What messages call it. A request body has no name. */
  name?: string;
  format: Format;
  /** A regular file, which can be read again and which the caller closes, or a stream. */
  source: FileHandle | AsyncIterable<Uint8Array>;
  /** Of text that has no byte-order mark. UTF-8 by default. */
  encoding?: string;
  /** Reads text in another dialect than its format's own. */
  parser?: TextParser;
  onRead?: (bytes: number) => void;
}>;

/** Consecutive rows of an input, under its own column names and types. */
export type Rows = Readonly<{
  rowCount: number;
  columns: readonly (readonly [name: string, column: Column])[];
  /** The line of each row of a text. Other rows are known by their number. */
  lines?: readonly number[];
}>;

/** What a sample shows of a column. `lengths` is of the lists in it that are not NULL. */
export type Sampled = Field & Readonly<{ lengths?: Readonly<{ first: number; fixed: boolean }> }>;

/** An error that begins with where it is: "Line 3, column id of a.csv: ...". */
export function errorAt(input: Input, place: string, problem: string, code: ErrorCode = 'BAD_DATA'): GrebeError {
  return new GrebeError(code, `${place}${input.name === undefined ? '' : ` of ${input.name}`}: ${problem}`);
}

export function rowTooLong(input: Input, place: string, remedy: string): GrebeError {
  return errorAt(input, place, `the row is over ${LIMITS.loadedRowBytes / MiB} MiB. ${remedy}`, 'LIMIT_EXCEEDED');
}

export function unreadable(
  { name = 'the body', format }: Input,
  cause: unknown,
  remedy = 'Check that it is whole and in that format.',
): GrebeError {
  return new GrebeError('BAD_DATA', `Cannot read ${name} as ${format}: ${messageOf(cause)}. ${remedy}`, { cause });
}

export function unsupportedType(column: string, type: string): GrebeError {
  const problem = `Column ${column} has the type ${type}, which no table column holds.`;
  return new GrebeError('UNSUPPORTED', `${problem} Convert it to a number or a string, or leave it out.`);
}

export function isStream(source: Input['source']): source is AsyncIterable<Uint8Array> {
  return Symbol.asyncIterator in source;
}

/** Copies a stream to a temporary file. That has no name, so closing it removes it, and so does a crash. */
export async function spool(chunks: AsyncIterable<Uint8Array>): Promise<FileHandle> {
  const path = join(tmpdir(), `grebe-load-${randomUUID()}`);
  let file: FileHandle | undefined;
  try {
    file = await open(path, 'wx+', 0o600);
    await unlink(path);
    await writeFile(file, chunks);
    return file;
  } catch (error) {
    await file?.close();
    if (error instanceof GrebeError) throw error;
    const problem = `Cannot keep the input in a temporary file: ${messageOf(error)}.`;
    throw new GrebeError('STORAGE_ERROR', `${problem} Make room in ${tmpdir()}, or set TMPDIR.`, { cause: error });
  }
}

/** For formats that need random access. */
export async function* readingFile<T>(
  source: Input['source'],
  read: (file: FileHandle) => AsyncIterable<T>,
): AsyncIterable<T> {
  const file = isStream(source) ? await spool(source) : source;
  try {
    yield* read(file);
  } finally {
    if (file !== source) await file.close();
  }
}

/** Taking a column that a row leaves out for NULL would erase the value that the table has. */
export const UNEVEN_UPDATE =
  'only some rows give it. To update rows, give the same columns in all, with null for no value.';
