// The files that the load benchmark imports.

import { createReadStream, createWriteStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fixedColumn } from '../../core/columns/column.ts';
import { seededRandom } from '../../core/random.ts';
import { BIGINT, FLOAT_ARRAY } from '../../core/types.ts';
import { ArrowStreamWriter } from '../../core/wire/arrow.ts';
import { readNpy } from '../../lake-writer/load/vector-files.ts';
import { type DataSet, prepareData } from './benchmarking.ts';
import { cached } from './setup.ts';

const NPY_HEADER_BYTES = 118;

async function cachedFile(name: string, source: string, content: () => AsyncIterable<Uint8Array>): Promise<string> {
  const folder = await cached(`bench-load-${name}`, String(statSync(source).mtimeMs), (target) =>
    pipeline(content(), createWriteStream(join(target, name))),
  );
  return join(folder, name);
}

/** The set's vectors, `copies` times over. */
export async function npyOf(data: DataSet, copies = 1): Promise<string> {
  const { vectorsFile } = await prepareData(data);
  const rows = (copies * statSync(vectorsFile).size) / (4 * data.dimension);
  return cachedFile(`${data.name}-x${copies}.npy`, vectorsFile, async function* () {
    const header = `{'descr': '<f4', 'fortran_order': False, 'shape': (${rows}, ${data.dimension}), }`;
    const lead = `\x93NUMPY\x01\x00${String.fromCharCode(NPY_HEADER_BYTES)}\x00`;
    yield Buffer.from(`${lead}${header.padEnd(NPY_HEADER_BYTES - 1)}\n`, 'latin1');
    for (let copy = 0; copy < copies; copy++) yield* createReadStream(vectorsFile);
  });
}

/** The same vectors as an Arrow stream, under a column `id` of distinct keys in random order. */
export async function shuffledArrowOf(data: DataSet, copies: number): Promise<string> {
  const npy = await npyOf(data, copies);
  return cachedFile(`${data.name}-x${copies}.arrows`, npy, async function* () {
    const random = seededRandom(1);
    const writer = new ArrowStreamWriter([
      { name: 'id', type: BIGINT },
      { name: 'embedding', type: FLOAT_ARRAY },
    ]);
    let row = 0n;
    for await (const { rowCount, columns } of readNpy({ format: 'npy', source: createReadStream(npy) })) {
      const ids = new BigInt64Array(rowCount).map(() => (BigInt(Math.floor(random() * 2 ** 24)) << 28n) + row++);
      yield* writer.encode(rowCount, [fixedColumn(BIGINT, ids), columns[0]![1]]);
    }
    yield* writer.end();
  });
}
