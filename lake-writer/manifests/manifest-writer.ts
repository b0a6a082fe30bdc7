import { randomUUID } from 'node:crypto';
import { MiB } from '../../core/limits.ts';
import { parseBytes } from '../../core/text/sizes.ts';
import type { IndexEntry, ManifestEntry, ManifestMeta } from '../../lake-reader/formats/manifest.ts';
import {
  INDEX_MANIFEST,
  MANIFEST,
  MANIFEST_LIST,
  ManifestEncoder,
  type ManifestFormat,
} from '../../lake-reader/formats/manifest-schemas.ts';
import type { TableSchema } from '../../lake-reader/formats/schema.ts';
import { type Storage, writeFile } from '../../lake-reader/storage/storage.ts';
import { manifestPath } from '../../lake-reader/table/layout.ts';
import { summarize } from './summary.ts';

const DEFAULT_TARGET_BYTES = 8 * MiB;

type WrittenFile = { name: string; size: number };

/** Writes the files under `manifest/` for one commit. Its methods may run at the same time. */
export class ManifestWriter {
  readonly #storage: Storage;
  readonly #table: string;
  readonly #schema: TableSchema;
  readonly #id = randomUUID();
  #count = 0;
  readonly #writes: Promise<WrittenFile>[] = [];

  constructor(storage: Storage, tablePath: string, schema: TableSchema) {
    this.#storage = storage;
    this.#table = tablePath;
    this.#schema = schema;
  }

  /** Keeps the entries' order, over as many manifests as `manifest.target-file-size` asks for; none for no entries. */
  async writeEntries(entries: readonly ManifestEntry[]): Promise<ManifestMeta[]> {
    const targetBytes = parseBytes(this.#schema.options['manifest.target-file-size'] ?? '') ?? DEFAULT_TARGET_BYTES;
    const manifests: ManifestMeta[] = [];
    for (let end = 0; end < entries.length; ) {
      const start = end;
      const encoder = new ManifestEncoder(MANIFEST);
      do encoder.add(entries[end++]!);
      while (end < entries.length && encoder.size < targetBytes);
      const summary = summarize(entries.slice(start, end), this.#schema);
      const { name, size } = await this.#store(MANIFEST.prefix, encoder.finish());
      manifests.push({ _FILE_NAME: name, _FILE_SIZE: BigInt(size), ...summary });
    }
    return manifests;
  }

  writeList(manifests: readonly ManifestMeta[]): Promise<WrittenFile> {
    return this.#writeWhole(MANIFEST_LIST, manifests);
  }

  /** `entries` are all the index files of a snapshot. */
  async writeIndex(entries: readonly IndexEntry[]): Promise<string> {
    return (await this.#writeWhole(INDEX_MANIFEST, entries)).name;
  }

  /** A snapshot may name the files only after this. */
  async durable(): Promise<void> {
    await Promise.all(this.#writes);
  }

  /** Deletes what was written, and what is being written once it is done. */
  async abort(): Promise<void> {
    const outcomes = await Promise.allSettled(this.#writes.splice(0));
    const names = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value.name] : []));
    await Promise.all(names.map((name) => this.#storage.delete(manifestPath(this.#table, name))));
  }

  async #writeWhole<T>(format: ManifestFormat<T>, records: readonly T[]): Promise<WrittenFile> {
    const encoder = new ManifestEncoder(format);
    for (const record of records) encoder.add(record);
    return this.#store(format.prefix, encoder.finish());
  }

  /** Resolves before the file is flushed, so that a list need not wait for the disk to take the manifests that it names. */
  #store(prefix: string, bytes: Uint8Array): Promise<WrittenFile> {
    const file = { name: `${prefix}-${this.#id}-${this.#count++}`, size: bytes.length };
    return new Promise((resolve, reject) => {
      const write = writeFile(this.#storage, manifestPath(this.#table, file.name), async (output) => {
        await output.write(bytes);
        resolve(file);
      }).then(() => file);
      write.catch(reject);
      this.#writes.push(write);
    });
  }
}
