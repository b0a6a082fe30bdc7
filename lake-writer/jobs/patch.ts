import { firstWhere } from '../../core/binary-search.ts';
import { type Batch, batchBytes, concatBatches, takeBatch } from '../../core/columns/batch.ts';
import { nullColumn } from '../../core/columns/column.ts';
import { RowMask } from '../../core/columns/row-mask.ts';
import { allPositions } from '../../core/expressions/kernel.ts';
import { APPENDED } from '../../lake-reader/formats/manifest.ts';
import { sqlTypeOf } from '../../lake-reader/formats/schema.ts';
import { ParquetFile } from '../../lake-reader/parquet/parquet-file.ts';
import { DataFileReader, type Lake } from '../../lake-reader/scan/data-file-reader.ts';
import { rangesOf } from '../../lake-reader/scan/ranges.ts';
import { TableColumns } from '../../lake-reader/scan/table-columns.ts';
import { holdersOf } from '../../lake-reader/table/column-pieces.ts';
import type { ColumnGroup } from '../evolution/column-groups.ts';
import { groupBytes, readGroup, writeGroup } from '../evolution/group-files.ts';
import { rowGatherer } from './gather-rows.ts';
import {
  type EarlierValues,
  type JobResult,
  type NewValues,
  NOTHING_WRITTEN,
  type PatchJob,
  type Spill,
} from './job.ts';
import type { JobOutput } from './job-output.ts';

/** Values for the rows at some ascending places. `read` counts among those. */
type Source = Readonly<{ places: Int32Array; rowBytes: number; read(from: number, to: number): Promise<Batch> }>;

/** Writes the values in the order of their places, as one temporary file. */
export async function spill(job: NewValues, output: JobOutput): Promise<JobResult> {
  const source = inMemory(job);
  const batches = interleaved([{ ...source, places: allPositions(source.places.length) }], job.group);
  const placement = { source: APPENDED, firstRowId: null, whole: true } as const;
  const written = await writeGroup(output, job.table.schema, { ...job.group, kind: 'normal' }, batches, placement);
  return { ...NOTHING_WRITTEN, written };
}

/** Writes a column group's files for some rows of a range: new values where there are any, and else the old ones. */
export async function patch(lake: Lake, job: PatchJob, output: JobOutput): Promise<JobResult> {
  const { table, group, range, start, end, places } = job;
  const changed = RowMask.none(end - start);
  for (const values of [job, ...job.spills, ...(job.earlier ?? [])]) changed.addNew(values.places);
  const hasOlderFile = holdersOf(table, range, group.fields[0]!.id).length > 0;
  const isAsGiven = places.length === changed.length && places.every((place, at) => place === at);
  const batches = isAsGiven ? job.batches : interleaved(await sourcesOf(lake, job, changed), group);
  const written = await writeGroup(output, table.schema, group, batches, {
    source: APPENDED,
    firstRowId: BigInt(range.tracking!.firstRowId! + start),
    whole: true,
    ...(hasOlderFile && { changed }),
  });
  return { ...NOTHING_WRITTEN, written };
}

function sourcesOf(lake: Lake, job: PatchJob, changed: RowMask): Promise<Source[]> {
  const kept = allPositions(changed.length).filter((place) => !changed.has(place));
  const old = { file: job.range, shift: -job.start, places: kept };
  return Promise.all([
    ...(job.batches.length > 0 ? [inMemory(job)] : []),
    ...job.spills.map((file) => spilled(lake, job, file)),
    ...(job.earlier ?? []).map((values) => stored(lake, job, values)),
    // Blobs stay where they are, and the new file only marks their rows.
    job.group.kind === 'blob' ? nulls(job.group, kept) : stored(lake, job, old),
  ]);
}

function inMemory({ batches, places }: NewValues): Source {
  const sorted = places.toSorted();
  const rowAtPlace = new Int32Array(sorted.at(-1)! + 1);
  for (let row = 0; row < places.length; row++) rowAtPlace[places[row]!] = row;
  const gather = rowGatherer(batches);
  return {
    places: sorted,
    rowBytes: batches.reduce((sum, batch) => sum + batchBytes(batch), 0) / places.length,
    read: async (from, to) => gather(sorted.subarray(from, to).map((place) => rowAtPlace[place]!)),
  };
}

async function spilled(lake: Lake, { directories, group }: PatchJob, { name, size, places }: Spill): Promise<Source> {
  const file = await ParquetFile.open({ ...lake, path: `${directories.data}/${name}`, size });
  const read = async (from: number, to: number): Promise<Batch> => {
    const rows = allPositions(to - from).map((row) => from + row);
    const columns = group.fields.map(
      async ({ name, type }) => [name, await file.column(name, sqlTypeOf(type)!)!.take(rows)] as const,
    );
    return { rowCount: rows.length, columns: new Map(await Promise.all(columns)) };
  };
  return { places, rowBytes: size / places.length, read };
}

async function stored(lake: Lake, { table, group }: PatchJob, { file, shift, places }: EarlierValues): Promise<Source> {
  const reader = await DataFileReader.open(lake, new TableColumns(table), file);
  const rowsOf = (from: number, to: number): Int32Array => places.subarray(from, to).map((place) => place - shift);
  const rowBytes = groupBytes(table, file, group) / file.rowCount;
  return { places, rowBytes, read: (from, to) => readGroup(reader, group, rowsOf(from, to)) };
}

function nulls({ fields }: ColumnGroup, places: Int32Array): Source {
  const read = async (from: number, to: number): Promise<Batch> => ({
    rowCount: to - from,
    columns: new Map(fields.map(({ name, type }) => [name, nullColumn(sqlTypeOf(type)!, to - from)])),
  });
  return { places, rowBytes: 0, read };
}

/** The rows of sources that between them hold every place from 0 on exactly once. */
async function* interleaved(sources: readonly Source[], { fields }: ColumnGroup): AsyncIterable<Batch> {
  const rowCount = sources.reduce((sum, source) => sum + source.places.length, 0);
  const size = sources.reduce((sum, source) => sum + source.places.length * source.rowBytes, 0);
  const types = fields.map((field) => sqlTypeOf(field.type)!);
  for (const { start, end } of rangesOf({ rowCount, size }, types)) {
    const order = new Int32Array(end - start);
    let taken = 0;
    const parts = sources.flatMap(({ places, read }) => {
      const [from, to] = [start, end].map((edge) => firstWhere(0, places.length, (at) => places[at]! >= edge));
      for (let at = from!; at < to!; at++) order[places[at]! - start] = taken++;
      return from! < to! ? read(from!, to!) : [];
    });
    const rows = concatBatches(await Promise.all(parts));
    yield parts.length === 1 ? rows : takeBatch(rows, order);
  }
}
