import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import avro from 'avsc';
import { encodeBlobDescriptor, requireDescriptor } from '../../../core/blob-descriptor.ts';
import { damagedFile } from '../../../core/errors.ts';
import { BIGINT, type Field, FLOAT, FLOAT_ARRAY, INT, STRING } from '../../../core/types.ts';
import { AvroFile } from '../../../lake-reader/avro/avro-file.ts';
import { BlobFile } from '../../../lake-reader/blobs/blob-file.ts';
import type { FileHandle } from '../../../lake-reader/parquet/column-chunk.ts';
import type { FileSource } from '../../../lake-reader/scan/stored-file.ts';
import { VortexFile } from '../../../lake-reader/vortex/vortex-file.ts';
import { BlobFileWriter } from '../../../lake-writer/blobs/blob-file-writer.ts';
import { FIXTURE_WAREHOUSE } from '../../fixtures/fixtures.ts';
import { fault } from '../guards.ts';
import type { Sample, Targets } from '../target.ts';
import { everyThirdRow, fileOf, readColumn, requireWellFormed, written } from './files.ts';

/** As a scan does, this holds a file to the row count and the columns that its table promises. */
export async function readerOf<Source extends FileSource>(
  sound: Uint8Array,
  fields: readonly Field[],
  open: (file: FileHandle) => Promise<Source>,
  readMore?: (source: Source, field: Field) => Promise<unknown>,
): Promise<Sample['read']> {
  const { rowCount } = await open(fileOf(sound));
  return async (input) => {
    const source = await open(fileOf(input));
    if (source.rowCount !== rowCount) throw damagedFile('fuzzed', 'its row count differs');
    for (const field of fields) {
      const column = source.column(field.name, field.type);
      if (!column) throw damagedFile('fuzzed', 'it lacks a column');
      await readMore?.(source, field);
      await readColumn(column, rowCount);
    }
  };
}

function vortexFiles(): Promise<Sample[]> {
  const folder = join(FIXTURE_WAREHOUSE, '../vortex');
  const fields: Field[] = [{ name: 'v', type: { kind: 'array', element: FLOAT, dimension: 12 } }];
  const names = readdirSync(folder).filter((name) => /^(newest|pinned)-/.test(name));
  return Promise.all(
    names.sort().map(async (name) => {
      const sound = readFileSync(join(folder, name));
      return { name, sound, read: await readerOf(sound, fields, (file) => VortexFile.open(file)) };
    }),
  );
}

async function avroFiles(): Promise<Sample[]> {
  const columns = [
    ['id', BIGINT, 'long'],
    ['name', STRING, ['null', 'string']],
    ['v', FLOAT_ARRAY, ['null', { type: 'array', items: ['null', 'float'] }]],
    ['counts', { kind: 'map', key: STRING, value: INT }, { type: 'map', values: 'int' }],
  ] as const;
  const schema = { type: 'record', name: 'row', fields: columns.map(([name, , type]) => ({ name, type })) };
  const fields = columns.map(([name, type]) => ({ name, type }));
  const samples = ['null', 'deflate'].map(async (codec) => {
    const encoder = new avro.streams.BlockEncoder(schema as never, {
      codec,
      blockSize: 256,
      syncMarker: Buffer.alloc(16, 7),
    });
    for (let id = 0; id < 40; id++)
      encoder.write({ id, name: id % 4 ? `name ${id}` : null, v: [id, null], counts: { a: id } });
    const sound = await buffer(encoder.end());
    return { name: codec, sound, read: await readerOf(sound, fields, (file) => AvroFile.open(file, () => fields)) };
  });
  return Promise.all(samples);
}

async function blobFiles(): Promise<Sample[]> {
  const blobs = [5, 0, 300, 17].map((length) => Buffer.alloc(length, `blob ${length}`));
  const sound = await written(async (output) => {
    const writer = new BlobFileWriter(output);
    for (const blob of blobs) {
      await writer.append(blob);
      writer.appendNull();
      writer.appendPlaceholder();
    }
    await writer.finish();
  });
  const rows = everyThirdRow(3 * blobs.length);
  const read = async (input: Uint8Array): Promise<void> => {
    const file = await BlobFile.open(fileOf(input));
    if (file.rowCount !== 3 * blobs.length) throw damagedFile('fuzzed', 'its row count differs');
    requireWellFormed(file.descriptors(rows), rows.length);
    const contents = await file.contents(rows);
    requireWellFormed(contents, rows.length);
    if (!contents.nulls && !Buffer.concat(blobs).equals(contents.values as Uint8Array))
      fault('Changed blobs were read');
  };
  return [{ name: 'four blobs', sound, read }];
}

function readDescriptor(input: Uint8Array): void {
  const { offset, length } = requireDescriptor(input);
  if (!(offset >= 0 && length >= -1 && Number.isSafeInteger(offset + length))) fault(`The extent ${offset}, ${length}`);
}

export const DATA_FILE_TARGETS: Targets = {
  vortex: { quickCount: 500, samples: vortexFiles },
  'avro-data': { quickCount: 200, samples: avroFiles },
  blob: { quickCount: 500, samples: blobFiles },
  'blob-descriptor': {
    quickCount: 500,
    samples: () => [
      {
        name: 'version 2',
        sound: encodeBlobDescriptor({ uri: 'a/b.blob', offset: 4, length: 9 }),
        read: readDescriptor,
      },
    ],
  },
};
