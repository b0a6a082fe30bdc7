import { open } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { GrebeError, messageOf } from '../../core/errors.ts';
import { FORMAT_NAMES, type Format, formatOfPath } from '../../lake-writer/load/formats.ts';
import { type Input, isStream, spool } from '../../lake-writer/load/input.ts';

const STANDARD_INPUT = '-';

/** With `rereadable`, a pipe is first copied to a temporary file. */
export async function openInput(
  path: string,
  options: Readonly<{ format?: Format; encoding?: string; rereadable: boolean }>,
): Promise<Input> {
  const name = path === STANDARD_INPUT ? 'standard input' : path;
  const source = path === STANDARD_INPUT ? process.stdin : await openFile(path);
  const format = options.format ?? formatOfPath(path);
  if (!format) {
    const remedy = `Give --format with one of: ${FORMAT_NAMES.join(', ')}.`;
    throw new GrebeError('INVALID_ARGUMENT', `The format of ${name} is not known. ${remedy}`);
  }
  return {
    name,
    format,
    encoding: options.encoding,
    source: options.rereadable && isStream(source) ? await spool(source) : source,
  };
}

async function openFile(path: string): Promise<Input['source']> {
  try {
    const file = await open(path);
    const status = await file.stat();
    if (status.isDirectory()) throw new Error('it is a directory');
    return status.isFile() ? file : file.createReadStream();
  } catch (error) {
    throw new GrebeError('INVALID_ARGUMENT', `Cannot read ${path}: ${messageOf(error)}. Give the path of each file.`);
  }
}

/** Undefined if one is a pipe. */
export async function totalBytes(inputs: readonly Input[]): Promise<number | undefined> {
  let total = 0;
  for (const { source } of inputs) {
    if (isStream(source)) return undefined;
    total += (await source.stat()).size;
  }
  return total;
}

export async function closeInput({ source }: Input): Promise<void> {
  // A pipe that a load has not read to its end would keep the process alive.
  if (source instanceof Readable) source.destroy();
  else if (!isStream(source)) await source.close();
}
