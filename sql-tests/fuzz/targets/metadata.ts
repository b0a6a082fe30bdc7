import { crc32 } from 'node:zlib';
import avro from 'avsc';
import { decoding } from '../../../core/errors.ts';
import { decodeAvro, openAvro } from '../../../lake-reader/formats/avro.ts';
import { decodeBinaryRow } from '../../../lake-reader/formats/binary-row.ts';
import { viewOf } from '../../../lake-reader/formats/bytes.ts';
import { decodeDeletionVector } from '../../../lake-reader/formats/deletion-vector.ts';
import type { IndexEntry, ManifestEntry } from '../../../lake-reader/formats/manifest.ts';
import { decodeSchema, keyFields, sqlTypeOf } from '../../../lake-reader/formats/schema.ts';
import { decodeSegmentSource } from '../../../lake-reader/formats/segment-source.ts';
import { compressZstd, decompressZstd } from '../../../lake-reader/formats/zstd.ts';
import { fault } from '../guards.ts';
import { mutateBytes, type Random } from '../mutations.ts';
import type { Sample, Targets } from '../target.ts';
import { fixtureFiles } from './files.ts';

function decoder(decode: (input: Uint8Array) => unknown): Sample['read'] {
  return (input) => decoding('fuzzed', () => decode(input));
}

const LONG = avro.Type.forSchema('long');

/** Damage to a compressed block seldom gets past zstd, so this is done to the records of a manifest's first block. */
export function mutateRecords(sound: Uint8Array, random: Random): Uint8Array {
  const block = openAvro(sound).blocks[0];
  if (!block) return mutateBytes(sound, random);
  const frame = compressZstd(mutateBytes(decompressZstd(sound.subarray(block.start, block.end)), random));
  const lengthAt = block.start - LONG.toBuffer(block.end - block.start).length;
  return Buffer.concat([sound.subarray(0, lengthAt), LONG.toBuffer(frame.length), frame, sound.subarray(block.end)]);
}

function binaryRows(): Sample[] {
  return fixtureFiles(/manifest\/manifest-(?!list)/, ['typed_keys', 'rq_cosine', 'level0_partitioned']).flatMap(
    ({ table, name, sound }) => {
      const schema = decodeSchema(fixtureFiles(/schema-0$/, [table])[0]!.sound);
      const types = keyFields(schema).map(({ type }) => sqlTypeOf(type)!);
      const read = decoder((input) => decodeBinaryRow(input, types));
      return decodeAvro<ManifestEntry>(sound).map(({ _FILE }) => ({ name, sound: _FILE._MAX_KEY, read }));
    },
  );
}

function indexEntries(): (IndexEntry & Readonly<{ name: string }>)[] {
  return fixtureFiles(/index-manifest-/).flatMap(({ name, sound }) =>
    decodeAvro<IndexEntry>(sound).map((entry) => ({ ...entry, name })),
  );
}

const DATA_FILE_ROWS = 100_000;

function deletionVectors(): Sample[] {
  const files = fixtureFiles(/(^|\/)index-[0-9a-f]{8}/);
  const read = decoder((input) => {
    const rows = decodeDeletionVector(input, DATA_FILE_ROWS);
    if (!rows.every((row, at) => row < DATA_FILE_ROWS && row > (rows[at - 1] ?? -1)))
      fault('Rows out of range or order');
  });
  return indexEntries().flatMap(({ _FILE_NAME, _DELETIONS_VECTORS_RANGES }) =>
    (_DELETIONS_VECTORS_RANGES ?? []).flatMap(({ f1: offset }) => {
      const file = files.find(({ path }) => path.endsWith(_FILE_NAME));
      if (!file) return [];
      const sound = file.sound.subarray(offset, offset + 8 + viewOf(file.sound).getInt32(offset));
      const mutate = (random: Random): Uint8Array =>
        random.below(4) === 0 ? mutateBytes(sound, random) : sealed(mutateBytes(sound.subarray(4, -4), random));
      return [{ name: file.name, sound, mutate, read }];
    }),
  );
}

/** With a size and a checksum that fit, as from a faulty writer. */
function sealed(payload: Uint8Array): Uint8Array {
  const block = Buffer.concat([Buffer.alloc(4), payload, Buffer.alloc(4)]);
  block.writeInt32BE(payload.length);
  block.writeUInt32BE(crc32(payload), 4 + payload.length);
  return block;
}

export const METADATA_TARGETS: Targets = {
  avro: {
    quickCount: 300,
    samples: () =>
      fixtureFiles(/manifest\/./, ['rq_l2', 'all_types', 'flat_inner_product']).map(({ name, sound }) => ({
        name,
        sound,
        mutate: (random) => random.pick([mutateBytes, mutateRecords])(sound, random),
        read: decoder(decodeAvro),
      })),
  },
  'binary-row': { quickCount: 1000, samples: binaryRows },
  'deletion-vector': { quickCount: 1000, samples: deletionVectors },
  'index-source': {
    quickCount: 300,
    samples: () =>
      indexEntries().flatMap(({ name, _GLOBAL_INDEX }) =>
        _GLOBAL_INDEX?._SOURCE_META
          ? [{ name, sound: _GLOBAL_INDEX._SOURCE_META, read: decoder(decodeSegmentSource) }]
          : [],
      ),
  },
};
