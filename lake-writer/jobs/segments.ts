import type { Column } from '../../core/columns/column.ts';
import { placeFiles } from '../../lake-reader/scan/bucket-view.ts';
import { DataFileReader, type Lake } from '../../lake-reader/scan/data-file-reader.ts';
import { fetchRows } from '../../lake-reader/scan/fetch.ts';
import { rangesOf } from '../../lake-reader/scan/ranges.ts';
import { TableColumns } from '../../lake-reader/scan/table-columns.ts';
import { vectorIndexes } from '../../lake-reader/table/options.ts';
import { type DataFile, rowsIn, type TableDescription } from '../../lake-reader/table/scan-unit.ts';
import { buildIndex } from '../index/build.ts';
import { indexOptionsOf } from '../index/options.ts';
import type { BuiltSegment } from './job.ts';
import type { JobOutput } from './job-output.ts';

/** Builds the table's vector index over the files of one level, whose rows it numbers in the order of their names. */
export async function buildSegments(
  lake: Lake,
  description: TableDescription,
  level: readonly DataFile[],
  output: JobOutput,
): Promise<BuiltSegment[]> {
  const { schema } = description;
  const table = new TableColumns(description);
  const files = level.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  const views = [{ view: { table, files: placeFiles(files.map((file) => ({ file }))) }, firstRow: 0 }];
  const segments: BuiltSegment[] = [];
  for (const index of vectorIndexes(schema)) {
    const { name, id: fieldId } = index.field;
    const input = {
      options: indexOptionsOf(schema, index),
      rowCount: rowsIn(files),
      take: async (rows: Int32Array) => (await fetchRows(lake, views, Float64Array.from(rows), [name])).get(name)!,
      scan: () => scanColumn(lake, table, files, name),
    };
    let vectorCount = 0;
    const file = await output.indexFile(async (target) => {
      ({ vectorCount } = await buildIndex(input, target));
    });
    segments.push({ ...file, fieldId, type: index.type, vectorCount });
  }
  return segments;
}

async function* scanColumn(
  lake: Lake,
  table: TableColumns,
  files: readonly DataFile[],
  name: string,
): AsyncIterable<Column> {
  for (const file of files) {
    const reader = await DataFileReader.open(lake, table, file);
    for (const { start, end } of rangesOf(file, [table.typeOf(name)])) {
      // By position, which reads uncompressed vectors straight into place and keeps them out of the cache.
      yield reader.read(
        name,
        new Int32Array(end - start).map((_, at) => start + at),
      );
    }
  }
}
