// Sends the first bytes of a warehouse's data files, with no engine: `bench-bare-server.js WAREHOUSE BYTES`.

import { readdirSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { MiB } from '../../core/limits.ts';
import { reportToParent } from '../../deploy/node-process.ts';

const [warehouse, bytes] = [process.argv[2]!, Number(process.argv[3])];
const files = readdirSync(warehouse, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.parquet'));
const buffer = Buffer.allocUnsafe(MiB);

async function send(response: ServerResponse): Promise<void> {
  let left = bytes;
  for (const path of files) {
    const file = await open(join(warehouse, path));
    while (left > 0) {
      const { bytesRead } = await file.read(buffer, 0, Math.min(left, buffer.length));
      if (bytesRead === 0) break;
      await new Promise((sent) => response.write(buffer.subarray(0, bytesRead), sent));
      left -= bytesRead;
    }
    await file.close();
  }
  response.end();
}

const server = createServer((_, response) => send(response)).listen(0, '127.0.0.1', () =>
  reportToParent(`http://127.0.0.1:${(server.address() as AddressInfo).port}`),
);
