import { fileURLToPath } from 'node:url';
import { GrebeError, isMissingFile, messageOf } from '../../core/errors.ts';
import { bufferOf } from '../../lake-reader/formats/bytes.ts';
import { parseS3Location, S3_URI, s3UriOf } from '../../lake-reader/storage/s3/location.ts';
import type { Storage } from '../../lake-reader/storage/storage.ts';
import { INTERNAL_CATALOG } from './names.ts';

export type CatalogDefinition = Readonly<{
  properties: Readonly<Record<string, string>>;
  comment: string;
  createdMillis: number;
}>;

const FOLDER = '.grebe/catalogs';
const SUFFIX = '.json';
const FORMAT_VERSION = 1;
const CATALOG_NAME = /^[A-Za-z][\w-]{0,63}$/;
const FIXED_PROPERTIES: ReadonlyMap<string, string> = new Map([
  ['type', 'paimon'],
  ['paimon.catalog.type', 'filesystem'],
]);

/** The directory that the properties name. Whether the server allows it is not checked here. */
export function warehouseOf(properties: CatalogDefinition['properties']): string {
  const { warehouse, ...others } = properties;
  for (const [key, value] of Object.entries(others)) {
    if (FIXED_PROPERTIES.get(key) === value.toLowerCase()) continue;
    const remedy = "Give only 'type' = 'paimon', 'paimon.catalog.type' = 'filesystem' and 'warehouse'.";
    const what = FIXED_PROPERTIES.has(key) ? `'${key}' = '${value}'` : `the property '${key}'`;
    throw new GrebeError('UNSUPPORTED', `Grebe does not support catalogs with ${what}. ${remedy}`);
  }
  if (!warehouse || others.type === undefined)
    throw new GrebeError('INVALID_OPTION', "The catalog lacks a property. Give 'type' = 'paimon' and 'warehouse'.");
  const scheme = /^([a-z][a-z0-9+.-]+):/i.exec(warehouse)?.[1];
  if (!scheme) return warehouse;
  if (S3_URI.test(warehouse)) return s3UriOf(parseS3Location(warehouse));
  try {
    return fileURLToPath(warehouse);
  } catch {
    throw new GrebeError(
      'UNSUPPORTED',
      `A warehouse at this ${scheme}: URL is not supported. Give a directory or s3://bucket/path.`,
    );
  }
}

/** What CREATE CATALOG has stored in the internal warehouse. Anyone who can write there can forge it. */
export class CatalogDefinitions {
  readonly #storage: Storage;

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  async names(): Promise<string[]> {
    const files = (await this.#storage.list(FOLDER)).filter((file) => file.endsWith(SUFFIX));
    const names = files.map((file) => file.slice(0, -SUFFIX.length));
    return names.filter((name) => CATALOG_NAME.test(name) && name !== INTERNAL_CATALOG).sort();
  }

  async read(name: string): Promise<CatalogDefinition> {
    if (!CATALOG_NAME.test(name)) throw unknownCatalog(name);
    const bytes = await this.#storage.read(pathOf(name)).catch((error: unknown) => {
      throw isMissingFile(error) ? unknownCatalog(name) : error;
    });
    try {
      return decodeDefinition(bytes);
    } catch (cause) {
      const problem = `${pathOf(name)} cannot be used: ${messageOf(cause)}.`;
      throw new GrebeError('DAMAGED_FILE', `${problem} Drop the catalog and create it again.`, { cause });
    }
  }

  /** False if the name is taken. */
  async create(name: string, definition: CatalogDefinition): Promise<boolean> {
    if (!CATALOG_NAME.test(name)) {
      const remedy = 'Use a letter, then up to 63 letters, digits, _ and -.';
      throw new GrebeError('INVALID_ARGUMENT', `${JSON.stringify(name)} cannot name a catalog. ${remedy}`);
    }
    const text = JSON.stringify({ version: FORMAT_VERSION, ...definition }, null, 2);
    return name !== INTERNAL_CATALOG && this.#storage.putIfAbsent(pathOf(name), Buffer.from(text));
  }

  /** False if there is no such catalog. */
  async drop(name: string): Promise<boolean> {
    const exists = (await this.names()).includes(name);
    if (exists) await this.#storage.delete(pathOf(name));
    return exists;
  }
}

export function unknownCatalog(name: string): GrebeError {
  return new GrebeError('NOT_FOUND', `Catalog ${name} does not exist. SHOW CATALOGS lists those that do.`);
}

function pathOf(name: string): string {
  return `${FOLDER}/${name}${SUFFIX}`;
}

function decodeDefinition(bytes: Uint8Array): CatalogDefinition {
  const { version, properties, comment, createdMillis } = JSON.parse(bufferOf(bytes).toString());
  if (version !== FORMAT_VERSION) throw new Error(`its format version is not ${FORMAT_VERSION}`);
  const isWhole =
    typeof properties === 'object' &&
    [comment, ...Object.values(properties)].every((value) => typeof value === 'string') &&
    Number.isInteger(createdMillis) &&
    new Date(createdMillis).getTime() === createdMillis;
  if (!isWhole) throw new Error('a field is missing or has the wrong type');
  return { properties, comment, createdMillis };
}
