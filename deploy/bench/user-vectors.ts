import { basename } from 'node:path';
import type { IndexMetric } from '../../core/distance.ts';
import { GrebeError } from '../../core/errors.ts';
import type { ArrayType } from '../../core/types.ts';
import { storedTypeOf } from '../../lake-reader/formats/schema.ts';
import { inferTable } from '../../lake-writer/load/infer.ts';
import { type Input, isStream } from '../../lake-writer/load/input.ts';
import { loadBatches } from '../../lake-writer/load/load.ts';
import { sampleColumns } from '../../lake-writer/load/readers.ts';
import { targetColumns } from '../../lake-writer/target.ts';
import { closeInput, openInput } from '../import/inputs.ts';
import { asQueries, firstFloats, rowsWhere, type Vectors } from './vectors.ts';

export type VectorFiles = Readonly<{
  files: readonly string[];
  queryFile?: string;
  vectorColumn?: string;
  metric: IndexMetric;
  queries: number;
}>;

/** Without a file of queries, evenly spaced rows are held out as the queries. */
export async function userVectors({ files, queryFile, vectorColumn, metric, queries }: VectorFiles): Promise<Vectors> {
  const all = await vectorsIn(files, vectorColumn);
  const { dimension } = all;
  let rows = 0;
  for await (const block of all.blocks()) rows += block.length / dimension;
  const described = { name: files.map((file) => basename(file)).join(', '), dimension, metric };

  if (queryFile !== undefined) {
    const asked = await vectorsIn([queryFile], undefined, vectorColumn);
    if (asked.dimension !== dimension) {
      const problem = `The queries in ${queryFile} have ${asked.dimension} dimensions, and the rows ${dimension}.`;
      throw new GrebeError('DIMENSION_MISMATCH', `${problem} Give queries from the same model.`);
    }
    const floats = await firstFloats(asked.blocks(), queries * dimension);
    return { ...described, rows, blocks: all.blocks, queries: asQueries(floats, dimension) };
  }
  if (rows < 2 * queries) {
    const problem = `${rows} rows are too few to hold out ${queries} queries.`;
    throw new GrebeError('INVALID_ARGUMENT', `${problem} Lower --queries, or give --query-file.`);
  }
  const spacing = Math.floor(rows / queries);
  const isHeld = (row: number): boolean => row % spacing === 0 && row < spacing * queries;
  return {
    ...described,
    rows: rows - queries,
    blocks: () => rowsWhere(all, (row) => !isHeld(row)),
    queries: asQueries(await firstFloats(rowsWhere(all, isHeld), queries * dimension), dimension),
  };
}

async function openFile(path: string): Promise<Input> {
  const input = await openInput(path, { rereadable: false });
  if (!isStream(input.source)) return input;
  await closeInput(input);
  throw new GrebeError('INVALID_ARGUMENT', `${path} is a pipe, but it must be read several times. Save it as a file.`);
}

/** The vectors are those of `required`, or else of `preferred` if there is such a column, or else of the only one. */
async function vectorsIn(
  paths: readonly string[],
  required: string | undefined,
  preferred?: string,
): Promise<Pick<Vectors, 'dimension' | 'blocks'>> {
  const first = await openFile(paths[0]!);
  const { columns, vectorColumn } = await sampleColumns(first)
    .then((sampled) => {
      const vectorColumn = required ?? sampled.find(({ name }) => name === preferred)?.name;
      // An empty key keeps a row-number column from being added.
      return inferTable([first], { primaryKey: [], vectorColumn });
    })
    .finally(() => closeInput(first));
  if (vectorColumn === undefined) {
    throw new GrebeError('BAD_DATA', `No column of ${paths[0]} holds vectors. Name one with --vector-column.`);
  }
  const fields = columns.map(({ name, type }, id) => ({ id, name, type: storedTypeOf(type) }));
  const schema = { id: 0, fields, highestFieldId: fields.length - 1, partitionKeys: [], primaryKeys: [], options: {} };
  const target = targetColumns(schema).map((column) => ({ ...column, indexed: column.name === vectorColumn }));
  const dimension = (columns.find(({ name }) => name === vectorColumn)!.type as ArrayType).dimension!;

  async function* blocks(): AsyncIterable<Float32Array> {
    for (const path of paths) {
      const input = await openFile(path);
      try {
        for await (const batch of loadBatches([input], target)) {
          const { nulls, offsets, children, length } = batch.columns.get(vectorColumn!)!;
          if (nulls?.includes(1)) {
            throw new GrebeError('BAD_DATA', `Some rows of ${path} have no vector. Remove them from the file.`);
          }
          yield (children[0]!.values as Float32Array).subarray(offsets[0], offsets[length]);
        }
      } finally {
        await closeInput(input);
      }
    }
  }
  return { dimension, blocks };
}
