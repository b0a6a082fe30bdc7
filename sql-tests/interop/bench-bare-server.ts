// Sends bytes of a warehouse's data files with no engine: `bench-bare-server.js WAREHOUSE ROWS ROW_BYTES`.
// `/scattered` reads each row from a place of its own, as a result in rank order must. `/whole` reads megabytes.

import { fstatSync, openSync, readdirSync, readSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { MiB } from '../../core/limits.ts';
import { seededRandom } from '../../core/random.ts';
import { reportToParent } from '../../deploy/node-process.ts';

const [warehouse, rows, rowBytes] = [process.argv[2]!, Number(process.argv[3]), Number(process.argv[4])];
const rowsPerChunk = Math.ceil(MiB / rowBytes);
const buffer = Buffer.allocUnsafe(rowsPerChunk * rowBytes);
const files = readdirSync(warehouse, { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.parquet'))
  .map((path) => openSync(join(warehouse, path), 'r'))
  .map((descriptor) => ({ descriptor, places: fstatSync(descriptor).size - buffer.length }))
  .filter(({ places }) => places > 0);

async function send(response: ServerResponse, isScattered: boolean): Promise<void> {
  const random = seededRandom(1);
  const readAnywhere = (at: number, length: number): void => {
    const { descriptor, places } = files[Math.floor(random() * files.length)]!;
    readSync(descriptor, buffer, at, length, Math.floor(random() * places));
  };
  for (let done = 0; done < rows; done += rowsPerChunk) {
    const bytes = Math.min(rowsPerChunk, rows - done) * rowBytes;
    const step = isScattered ? rowBytes : bytes;
    for (let at = 0; at < bytes; at += step) readAnywhere(at, step);
    await new Promise((sent) => response.write(buffer.subarray(0, bytes), sent));
  }
  response.end();
}

const server = createServer(({ url }, response) => send(response, url === '/scattered')).listen(0, '127.0.0.1', () =>
  reportToParent(`http://127.0.0.1:${(server.address() as AddressInfo).port}`),
);
