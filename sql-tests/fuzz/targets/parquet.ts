import { crc32 } from 'node:zlib';
import { parquetMetadata } from 'hyparquet';
import { type Field, isFloatArray } from '../../../core/types.ts';
import { bufferOf, viewOf } from '../../../lake-reader/formats/bytes.ts';
import { decodeSchema, type StoredField, sqlTypeOf } from '../../../lake-reader/formats/schema.ts';
import { splitPages } from '../../../lake-reader/parquet/page.ts';
import { ParquetFile } from '../../../lake-reader/parquet/parquet-file.ts';
import { ParquetWriter, parquetLayout } from '../../../lake-writer/parquet/parquet-writer.ts';
import { mutateBytes, type Random } from '../mutations.ts';
import type { Sample, Targets } from '../target.ts';
import { readerOf } from './data-files.ts';
import { fileOf, fixtureFiles, written } from './files.ts';

type Parquet = Readonly<{ name: string; sound: Uint8Array; fields: readonly Field[] }>;
type Page = Readonly<{ start: number; body: number; end: number; crc: number; column: string }>;

/** Java's files, and each again as Grebe writes it uncompressed, where damage reaches the decoders of values. */
export async function parquetFiles(): Promise<Parquet[]> {
  const tables = ['all_types', 'vector_pages', 'ragged_arrays', 'not_null_append'] as const;
  const files = fixtureFiles(/\.parquet$/, tables).map(async ({ table, name, sound }) => {
    const stored = decodeSchema(fixtureFiles(/schema-0$/, [table])[0]!.sound).fields;
    const fields = stored.map(({ name, type }) => ({ name, type: sqlTypeOf(type)! }));
    const java = { name, sound, fields };
    return /variant=(?!small)/.test(name) ? [java] : [java, await uncompressed(java, stored)];
  });
  return (await Promise.all(files)).flat();
}

async function uncompressed({ name, sound, fields }: Parquet, stored: readonly StoredField[]): Promise<Parquet> {
  const file = await ParquetFile.open(fileOf(sound));
  const columns = await Promise.all(fields.map(({ name, type }) => file.column(name, type)!.read(0, file.rowCount)));
  const options = { 'file.compression': 'none', 'parquet.enable.dictionary#embedding.list.element': 'false' };
  const copy = await written(async (output) => {
    const writer = new ParquetWriter(
      output,
      parquetLayout(stored, { ...options, 'parquet.page.row.count.limit': '20' }),
    );
    await writer.write(columns);
    await writer.finish();
  });
  return { name: `${name}, uncompressed`, sound: copy, fields };
}

function pagesOf(file: Uint8Array): Page[] {
  const chunks = parquetMetadata(new Uint8Array(file).buffer).row_groups.flatMap((group) => group.columns);
  return chunks.flatMap(({ meta_data: chunk }) => {
    let end = Number(chunk!.dictionary_page_offset || chunk!.data_page_offset);
    return splitPages(file.subarray(end, end + Number(chunk!.total_compressed_size))).map(({ header, body }) => {
      const [start, bodyStart] = [end, body.byteOffset - file.byteOffset];
      end = bodyStart + body.length;
      return { start, body: bodyStart, end, crc: header.crc!, column: chunk!.path_in_schema[0]! };
    });
  });
}

/** Thrift's zigzag varint at its longest, which is how it stores 15 checksums in 16. */
function storedChecksum(crc: number): Uint8Array {
  const zigzag = ((crc << 1) ^ (crc >> 31)) >>> 0;
  return Uint8Array.from([0, 7, 14, 21, 28], (shift) => ((zigzag >>> shift) & 0x7f) | (shift < 28 ? 0x80 : 0));
}

/** Damages a page's header, or its body under a checksum that fits, as from a writer that stores none. */
function mutatePage(sound: Uint8Array, { start, body, end, crc }: Page, random: Random): Uint8Array {
  const bytes = Buffer.from(sound);
  const [from, to] = random.below(3) === 0 ? [start, body] : [body, end];
  bytes.set(mutateBytes(sound.subarray(from, to), random, { keepsLength: true }), from);
  const checksumAt = bufferOf(sound.subarray(start, body)).indexOf(storedChecksum(crc));
  if (from === body && checksumAt >= 0) bytes.set(storedChecksum(crc32(bytes.subarray(body, end))), start + checksumAt);
  return bytes;
}

/** Damages the footer, whose length is kept true, or the page indexes before it. */
function mutateFooter(sound: Uint8Array, pagesEnd: number, random: Random): Uint8Array {
  const footerAt = sound.length - 8 - viewOf(sound).getUint32(sound.length - 8, true);
  let [indexes, footer] = [sound.subarray(pagesEnd, footerAt), sound.subarray(footerAt, -8)];
  if (random.below(3) === 0) indexes = mutateBytes(indexes, random, { keepsLength: true });
  else footer = mutateBytes(footer, random);
  const length = bufferOf(Uint32Array.of(footer.length));
  return Buffer.concat([sound.subarray(0, pagesEnd), indexes, footer, length, sound.subarray(-4)]);
}

export function parquetMutator(sound: Uint8Array): (random: Random) => Uint8Array {
  const pages = pagesOf(sound);
  return (random) =>
    random.below(2) === 0
      ? mutatePage(sound, random.pick(pages), random)
      : mutateFooter(sound, pages.at(-1)!.end, random);
}

async function readZones(file: ParquetFile, { name, type }: Field): Promise<void> {
  file.storedBytes(name);
  const zones = file.rowGroupZones(name, type);
  if (zones) await file.column(name, type)!.pageZones(zones);
}

function reader(sound: Uint8Array, fields: readonly Field[]): Promise<Sample['read']> {
  return readerOf(sound, fields, (file) => ParquetFile.open(file), readZones);
}

/** A sample for each column of each file, whose pages alone are damaged and read. */
async function pageSamples(wanted: (field: Field) => boolean): Promise<Sample[]> {
  const samples = (await parquetFiles()).flatMap(({ name, sound, fields }) => {
    const all = pagesOf(sound);
    return fields.filter(wanted).map(async (field) => {
      const pages = all.filter(({ column }) => column === field.name);
      const mutate = (random: Random): Uint8Array => mutatePage(sound, random.pick(pages), random);
      return { name: `${name}, ${field.name}`, sound, mutate, read: await reader(sound, [field]) };
    });
  });
  return Promise.all(samples);
}

async function footerSamples(): Promise<Sample[]> {
  const samples = (await parquetFiles()).map(async ({ name, sound, fields }) => {
    const pagesEnd = pagesOf(sound).at(-1)!.end;
    const mutate = (random: Random): Uint8Array =>
      random.below(8) === 0 ? mutateBytes(sound, random) : mutateFooter(sound, pagesEnd, random);
    return { name, sound, mutate, read: await reader(sound, fields) };
  });
  return Promise.all(samples);
}

export const PARQUET_TARGETS: Targets = {
  'parquet-footer': { quickCount: 150, samples: footerSamples },
  'parquet-page': { quickCount: 500, samples: () => pageSamples(({ type }) => !isFloatArray(type)) },
  'parquet-vectors': { quickCount: 300, samples: () => pageSamples(({ type }) => isFloatArray(type)) },
};
