import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { indexed, NEWEST_SNAPSHOT_ONLY } from './histories/history.ts';
import { JavaOracle } from './oracle.ts';
import type { TableDefinition, TableRef } from './protocol.ts';
import { cached } from './setup.ts';
import { writeVectorFile } from './vector-files.ts';

/** Where Debian's dataset-fashion-mnist puts the four files. */
const FOLDER = process.env.FASHION_MNIST_DIR ?? '/usr/share/datasets/fashion-mnist';
const IMAGES_HEADER_BYTES = 16;
const LABELS_HEADER_BYTES = 8;

export const FASHION_MNIST_DIMENSION = 784;

/** Image i is `vectors[784 i .. 784 (i + 1)]`, with pixels from 0 to 255. */
export type Images = Readonly<{ count: number; vectors: Float32Array; labels: Uint8Array }>;

function unzip(name: string): Uint8Array {
  const path = join(FOLDER, name);
  if (!existsSync(path))
    throw new Error(`${path} is missing. Install dataset-fashion-mnist, or set FASHION_MNIST_DIR.`);
  return gunzipSync(readFileSync(path));
}

/** 60,000 images to search (`train`) or 10,000 to search for (`test`). */
export function loadFashionMnist(split: 'train' | 'test'): Images {
  const prefix = split === 'train' ? 'train' : 't10k';
  const labels = new Uint8Array(unzip(`${prefix}-labels-idx1-ubyte.gz`).subarray(LABELS_HEADER_BYTES));
  const vectors = new Float32Array(unzip(`${prefix}-images-idx3-ubyte.gz`).subarray(IMAGES_HEADER_BYTES));
  return { count: labels.length, vectors, labels };
}

/**
 * The training images as the table `fashion.images (id, label, embedding)`, where `id` is the image's number.
 * Java writes and indexes it on the first call, with upstream's default encodings and ivf-rq settings.
 */
export async function fashionMnistTable({ buckets }: { buckets: number }): Promise<TableRef> {
  const table = 'fashion.images';
  const definition: TableDefinition = {
    columns: [
      { name: 'id', type: 'INT' },
      { name: 'label', type: 'INT' },
      { name: 'embedding', type: `VECTOR<FLOAT, ${FASHION_MNIST_DIMENSION}>` },
    ],
    primaryKey: ['id'],
    options: { ...indexed('ivf-rq', 'l2'), bucket: String(buckets) },
  };
  const warehouse = await cached(`fashion-mnist-${buckets}`, JSON.stringify(definition), (folder) =>
    writeImages({ warehouse: folder, table }, definition),
  );
  return { warehouse, table };
}

async function writeImages(table: TableRef, definition: TableDefinition): Promise<void> {
  const { vectors, labels } = loadFashionMnist('train');
  const vectorsFile = join(table.warehouse, 'train.f32');
  writeVectorFile(vectorsFile, vectors);
  const java = await JavaOracle.start();
  try {
    await java.create(table, definition);
    await java.writeVectors(
      { ...table, options: { 'write-only': 'true' } },
      {
        vectorsFile,
        vectorColumn: 'embedding',
        dimension: FASHION_MNIST_DIMENSION,
        rowNumberColumn: 'id',
        columns: { label: [...labels] },
      },
    );
    // Compacting apart from the write gives one level, and so one segment, per bucket.
    await java.compact({ ...table, options: NEWEST_SNAPSHOT_ONLY }, 'full');
  } finally {
    await java.close();
    rmSync(vectorsFile);
  }
}
