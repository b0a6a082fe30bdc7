import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FIXTURE_NAMES, type FixtureName, tableFolder } from '../../sql-tests/fixtures/fixtures.ts';
import { decodeAvro } from './avro.ts';
import { decodeSchema } from './schema.ts';

/** The fixtures that have a snapshot. */
export const WRITTEN_FIXTURES = FIXTURE_NAMES.filter((name) => name !== 'never_written');

export const MANIFEST_NAME = /^manifest-(?!list)/;

/** The files directly under one of a fixture's folders whose names match. */
export function fixtureFiles(table: FixtureName, folder: string, pattern: RegExp) {
  const path = join(tableFolder(table), folder);
  const names = existsSync(path) ? readdirSync(path).filter((name) => pattern.test(name)) : [];
  return names.map((name) => ({ name, bytes: readFileSync(join(path, name)) }));
}

export function fixtureRecords<T>(table: FixtureName, pattern: RegExp): T[] {
  return fixtureFiles(table, 'manifest', pattern).flatMap(({ bytes }) => decodeAvro<T>(bytes));
}

export function fixtureSchema(table: FixtureName, id: number | bigint = 0) {
  return decodeSchema(readFileSync(join(tableFolder(table), 'schema', `schema-${id}`)));
}

/** The lengths at which `decode` accepts a cut copy of `bytes`. */
export function acceptedCuts(bytes: Uint8Array, decode: (cut: Uint8Array) => unknown): number[] {
  return [...bytes.keys()].filter((length) => {
    try {
      decode(bytes.subarray(0, length));
      return true;
    } catch {
      return false;
    }
  });
}
