import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { valuesOf } from '../../core/columns/values.ts';
import { emptyReadStats } from '../../core/read-stats.ts';
import { openParquet, scratchFiles, storedColumn } from '../../lake-writer/parquet/files.testing.ts';
import { sqlTypeOf } from '../formats/schema.ts';

const files = scratchFiles();
const FLOATS = { type: 'ARRAY', element: 'FLOAT' };
const range = (count: number) => Array.from({ length: count }, (_, at) => at);

describe.each(['none', 'zstd'])('a damaged file with the codec %s', (codec) => {
  const ROWS = 24;
  const contents = [
    ['BIGINT NOT NULL', (row: number) => BigInt(row * row)],
    ['STRING', (row: number) => (row % 5 === 0 ? null : `name ${row % 3}`)],
    [FLOATS, (row: number) => (row === 4 ? null : [row, 0.5 - row])],
    [{ type: 'MAP', key: 'INT', value: 'BOOLEAN' }, (row: number) => range(row % 3).map((key) => [key, key > 0])],
  ] as const;
  const fields = contents.map(([type], id) => ({ id, name: `c${id}`, type }));
  const columns = contents.map(([type, valueOfRow]) =>
    storedColumn(
      type,
      range(ROWS).map((row) => valueOfRow(row)),
    ),
  );
  const expected = columns.map(valuesOf);
  const write = () =>
    files.write(fields, [columns], { 'file.compression': codec, 'parquet.page.row.count.limit': '12' });

  /** As `DataFileReader` does, this holds the file to the row count and columns that its manifest entry promises. */
  async function outcome(path: string, size: number) {
    try {
      const parquet = await openParquet(files.storage, path, size);
      const readers = fields.map((field) => parquet.column(field.name, sqlTypeOf(field.type)!));
      if (parquet.rowCount !== ROWS || readers.includes(null)) return 'DAMAGED_FILE';
      const read = [];
      for (const reader of readers) read.push(valuesOf(await reader!.read(0, ROWS, emptyReadStats())));
      expect(read).toEqual(expected);
      return 'intact';
    } catch (error) {
      return (error as { code?: string }).code ?? String(error);
    }
  }

  test('cut at any length is reported', async () => {
    const { path, file, size } = await write();
    const bytes = readFileSync(file);
    const outcomes = new Set();
    for (let length = 0; length < size; length += 3) {
      writeFileSync(file, bytes.subarray(0, length));
      outcomes.add(await outcome(path, size)).add(await outcome(path, length));
    }
    expect([...outcomes]).toEqual(['DAMAGED_FILE']);
  });

  // Only page bodies have a checksum. A flip of bit 1 can turn OPTIONAL into REQUIRED in the footer, which no reader sees.
  test.each([0x01, 0x04, 0xff])('with any byte flipped by %i is reported or still read right', async (mask) => {
    const { path, file, size } = await write();
    const bytes = readFileSync(file);
    const wrong = [];
    expect(await outcome(path, size)).toBe('intact');
    for (let at = 0; at < size; at++) {
      writeFileSync(file, bytes.with(at, bytes[at]! ^ mask));
      const found = await outcome(path, size);
      if (found !== 'intact' && found !== 'DAMAGED_FILE') wrong.push(`byte ${at} of ${size}: ${found}`);
    }
    expect(wrong).toEqual([]);
  });
});
