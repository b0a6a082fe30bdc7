import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import avro from 'avsc';
import { afterAll, describe, expect, test } from 'vitest';
import { valuesOf } from '../../core/columns/values.ts';
import { open } from '../../deploy/library/index.ts';
import { decodeAvro } from '../../lake-reader/formats/avro.ts';
import { decodeDeletionVector } from '../../lake-reader/formats/deletion-vector.ts';
import { decodeIndexManifest, decodeManifest } from '../../lake-reader/formats/manifest-checks.ts';
import { MANIFEST, ManifestEncoder } from '../../lake-reader/formats/manifest-schemas.ts';
import { decompressSnappy } from '../../lake-reader/formats/snappy.ts';
import { decompressZstd } from '../../lake-reader/formats/zstd.ts';
import { decodeValues } from '../../lake-reader/parquet/encodings.ts';
import { decompressPage, openDataPage } from '../../lake-reader/parquet/page.ts';
import { scratchWarehouse } from '../cluster.testing.ts';
import { FIXTURE_DATABASE, tableFolder } from '../fixtures/fixtures.ts';
import { fixtureFiles } from './targets/files.ts';

// The smallest inputs for the faults that fuzzing found, and for their kin.

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const long = (value) => avro.Type.forSchema('long').toBuffer(value);
const replaced = (bytes, from, to) => Buffer.from(Buffer.from(bytes).toString('latin1').replace(from, to), 'latin1');

describe('Avro', () => {
  const SYNC = Buffer.alloc(16);
  function container(schema, block, codec = 'null') {
    const header = { 'avro.schema': Buffer.from(JSON.stringify(schema)), 'avro.codec': Buffer.from(codec) };
    const metadata = avro.Type.forSchema({ type: 'map', values: 'bytes' }).toBuffer(header);
    return Buffer.concat([Buffer.from('Obj\x01'), metadata, SYNC, long(1), long(block.length), block, SYNC]);
  }

  test('a huge count of items is refused at once', () => {
    for (const file of [
      container({ type: 'array', items: 'float' }, long(2 ** 31)),
      container({ type: 'map', values: 'int' }, long(2 ** 40)),
      Buffer.concat([Buffer.from('Obj\x01'), long(-(2 ** 40)), long(1)]),
    ])
      expect(() => decodeAvro(file)).toThrow('more items than there are bytes');
  });

  test('an array in several parts is joined', () => {
    expect(decodeAvro(container({ type: 'array', items: 'int' }, hex('04 0204 01 02 06 00')))).toEqual([[1, 2, 3]]);
  });

  test('a length that overflows to NaN does not spoil the files read after it', () => {
    expect(() => decodeAvro(container('bytes', Buffer.concat([Buffer.alloc(200, 0x80), hex('00')])))).toThrow(
      'cut short',
    );
    expect(decodeAvro(container('bytes', hex('02 07')))).toEqual([hex('07')]);
  });

  test("a snappy block's checksum is checked", () => {
    const checksum = crc32(hex('0e')).toString(16).padStart(8, '0');
    expect(decodeAvro(container('int', hex(`01 00 0e ${checksum}`), 'snappy'))).toEqual([7]);
    expect(() => decodeAvro(container('int', hex(`01 00 0c ${checksum}`), 'snappy'))).toThrow('checksum');
  });
});

describe('a manifest', () => {
  const [{ sound }] = fixtureFiles(/manifest\/manifest-(?!list)/, ['rq_l2']);

  test('with a changed field name is not read as if it lacked the field', () => {
    expect(() => decodeManifest(replaced(sound, '_KIND', '_KINE'))).toThrow('lacks the field _KIND');
    expect(() => decodeManifest(replaced(sound, '_DELETE_ROW', '_DELETE_ROX'))).toThrow('_DELETE_ROW_COUNT');
    const index = replaced(fixtureFiles(/index-manifest/, ['rq_l2'])[0].sound, '"_DELETIONS', '"_DELETIONZ');
    expect(() => decodeIndexManifest(index)).toThrow('lacks the field _DELETIONS_VECTORS_RANGES');
  });

  test.each([
    [{ _KIND: 2 }, {}, 'unknown kind 2'],
    [{}, { _ROW_COUNT: 2n ** 40n }, 'row count'],
    [{}, { _FILE_SIZE: -1n }, 'size'],
  ])('with an impossible value is refused (%#)', (changes, fileChanges, problem) => {
    const [entry] = decodeManifest(sound);
    const encoder = new ManifestEncoder(MANIFEST);
    encoder.add({ ...entry, ...changes, _FILE: { ...entry._FILE, ...fileChanges } });
    expect(() => decodeManifest(encoder.finish())).toThrow(problem);
  });
});

test('a deletion vector whose last row is not its greatest is refused', () => {
  const block = (rows) => {
    const payload = hex(`5e43f2d0 3a300000 01000000 0000 0100 10000000 ${rows}`);
    return Buffer.concat([hex('00000018'), payload, hex(crc32(payload).toString(16).padStart(8, '0'))]);
  };
  expect([...decodeDeletionVector(block('0100 0900'), 10)]).toEqual([1, 9]);
  expect(() => decodeDeletionVector(block('ff00 0900'), 10)).toThrow('out of order');
});

describe('compressed data', () => {
  test('gets no more room than it can fill', () => {
    expect(() => decompressSnappy(hex('80808080 02 00 00'))).toThrow('impossible size');
    for (const codec of ['LZ4', 'LZ4_RAW'])
      expect(() => decompressPage(hex('10 00'), 2 ** 29, codec)).toThrow('impossible size');
  });

  test("fails a zstd frame's checksum", () => {
    // From `zstd --check`.
    const frame = hex('28b52ffd247b8500004867726562652061626301002f69290201caaf1d');
    expect(decompressZstd(frame)).toHaveLength(123);
    expect(() => decompressZstd(replaced(frame, 'abc', 'abd'))).toThrow();
  });
});

describe('a Parquet page', () => {
  test('cannot hold more values than its chunk', () => {
    const header = { data_page_header: { num_values: 2 ** 27, encoding: 'PLAIN' } };
    expect(() => openDataPage({ header, body: hex('00') }, { definedLevel: 1 }, 'UNCOMPRESSED', 100n)).toThrow(
      'impossible value count',
    );
  });

  test('of deltas needs possible blocks', () => {
    for (const type of ['INT32', 'INT64'])
      for (const miniblocks of ['ffffffff0f', 'ffffffff07', '00'])
        expect(() => decodeValues(hex(`8001 ${miniblocks} 02 00 00`), 2, 'DELTA_BINARY_PACKED', { type })).toThrow(
          'impossible blocks',
        );
  });

  test('of delta strings stays within itself', () => {
    // Two lengths: the first, and their difference.
    const lengths = (first, step) => `8001 04 02 ${long(first).toString('hex')} ${long(step).toString('hex')} 00000000`;
    const decode = (text, encoding) => valuesOf(decodeValues(hex(text), 2, encoding, {})).map((value) => [...value]);
    expect(decode(`${lengths(0, 1)} ${lengths(2, -1)} 070809`, 'DELTA_BYTE_ARRAY')).toEqual([
      [7, 8],
      [7, 9],
    ]);
    expect(() => decode(`${lengths(0, 2 ** 29)} ${lengths(2, -1)} 070809`, 'DELTA_BYTE_ARRAY')).toThrow('impossible');
    expect(() => decode(`${lengths(2, 0)} 070809`, 'DELTA_LENGTH_BYTE_ARRAY')).toThrow('do not fit');
  });
});

describe('a table', async () => {
  const warehouse = scratchWarehouse('evolved');
  const client = await open(warehouse, { database: FIXTURE_DATABASE, threads: 1 });
  afterAll(() => client.close());

  test.each([
    ['an option that is not text', 'schema', /("deletion-vectors.enabled" : )"true"/, '$1true', 'DAMAGED_FILE'],
    ['a column without a name', 'schema', /"name" : "embedding"/, '"name" : 1', 'DAMAGED_FILE'],
    ['a VECTOR without a length', 'schema', /"length" : \d+/, '"length" : null', 'DAMAGED_FILE'],
    ['a VECTOR of a huge length', 'schema', /"length" : \d+/, '"length" : 1e99', 'LIMIT_EXCEEDED'],
    ['a key of an unknown type', 'schema', /\w+ NOT NULL/, 'ODD NOT NULL', 'UNSUPPORTED'],
    ["a schema under another's id", 'schema', /"id" : \d+/, '"id" : 0', 'DAMAGED_FILE'],
    ["a snapshot under another's id", 'snapshot', /"id" : \d+/, '"id" : 0', 'DAMAGED_FILE'],
  ])('with %s is refused by name', async (_, kind, from, to, code) => {
    const folder = join(tableFolder('evolved', warehouse), kind);
    const newest = Math.max(...readdirSync(folder).map((name) => Number(name.split('-')[1] ?? 0)));
    const path = join(folder, `${kind}-${newest}`);
    const sound = readFileSync(path);
    writeFileSync(path, replaced(sound, from, to));
    const outcome = await client.query('SELECT * FROM evolved').catch((error) => error);
    writeFileSync(path, sound);
    expect(outcome.code).toBe(code);
  });
});
