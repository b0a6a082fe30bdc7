import { readdirSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { tickDigits } from '../../core/types.ts';
import { formatOfPath } from '../../lake-writer/load/formats.ts';
import { storable } from '../../lake-writer/load/infer.ts';
import { loaded, targetOf } from '../../lake-writer/load/load.testing.ts';
import { sampleColumns } from '../../lake-writer/load/readers.ts';
import { scratchWarehouse } from '../cluster.testing.ts';
import { PythonOracle } from './oracle.ts';

/** A folder of files from other writers, such as `data/` of apache/parquet-testing. */
const FOLDER = process.env.GREBE_PARQUET_FILES;
const scratch = scratchWarehouse();

/** As `plain` in python/parquet_files.py. */
function plain(value, type) {
  if (value === null) return null;
  switch (type.kind) {
    case 'array':
      return Array.from(value, (item) => plain(item, type.element));
    case 'map':
      return value.map(([key, item]) => [plain(key, type.key), plain(item, type.value)]);
    case 'row':
      return value.map((field, at) => plain(field, type.fields[at].type));
    case 'timestamp':
      return String(value * 10n ** BigInt(9 - tickDigits(type)));
    case 'float':
    case 'double':
      return Number.isFinite(value) ? value : String(value);
    case 'bytes':
      return Buffer.from(value).toString('base64');
    default:
      return type.kind === 'boolean' ? value : String(value);
  }
}

async function readByGrebe(path) {
  const input = { name: path, format: formatOfPath(path), source: await open(path) };
  onTestFinished(() => input.source.close());
  const fields = (await sampleColumns(input)).map(({ name, type }) => ({ name, type: storable(type) }));
  const columns = await loaded(input, targetOf(fields));
  return Object.fromEntries(fields.map(({ name, type }) => [name, columns[name].map((value) => plain(value, type))]));
}

describe.skipIf(!FOLDER)('loads what pyarrow reads', () => {
  let python: PythonOracle;
  beforeAll(async () => {
    python = await PythonOracle.start();
  });
  afterAll(() => python.close());

  const names = FOLDER ? readdirSync(FOLDER).filter((name) => name.endsWith('.parquet')) : [];
  test.each(names)('from %s, and from its copies as Arrow and in small pages', async (name) => {
    const { columns, copies } = await python.copyParquet(join(FOLDER, name), scratch);
    for (const copy of copies) expect(await readByGrebe(copy), copy).toEqual(columns);
    // Spark's count overflowed when it wrote the year 290000. pyarrow misreads that; this is what Spark reads back.
    if (name === 'int96_from_spark.parquet') columns.a[5] = '9089380393200000000000';
    expect(await readByGrebe(join(FOLDER, name))).toEqual(columns);
  });
});
