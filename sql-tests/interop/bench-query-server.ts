import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { finished } from 'node:stream/promises';
import { RecordBatchReader } from 'apache-arrow';
import { type Dispatcher, Pool } from 'undici';
import { type NodeProcess, startNode } from '../../deploy/node-process.ts';
import type { QueryStats } from '../../frontend/result.ts';

export type Statement = Readonly<{ sql: string; params?: readonly unknown[]; settings?: object }>;
export type JsonReply = Readonly<{ rows: unknown[][]; stats: QueryStats }>;

/** A `grebe serve` process and a client that keeps its connections open. */
export class Server {
  readonly url: URL;
  readonly #node: NodeProcess;
  readonly #pool: Pool;

  constructor(node: NodeProcess) {
    this.url = node.url;
    this.#node = node;
    this.#pool = new Pool(node.url.origin, { headersTimeout: 0, bodyTimeout: 0 });
  }

  async json(statement: Statement): Promise<JsonReply> {
    return (await (await this.#post(statement, 'application/json')).json()) as JsonReply;
  }

  /** The first column. */
  async ids(statement: Statement): Promise<number[]> {
    return (await this.json(statement)).rows.map((row) => row[0] as number);
  }

  /** Decodes the reply as an Arrow stream and counts its rows. */
  async stream(statement: Statement): Promise<number> {
    const body = await this.#post(statement, 'application/vnd.apache.arrow.stream');
    let rows = 0;
    // The reader stops at the end marker, and would cut the connection if it were given the body itself.
    const chunks: AsyncIterable<Uint8Array> = body.iterator({ destroyOnReturn: false });
    for await (const batch of await RecordBatchReader.from(chunks)) rows += batch.numRows;
    await finished(body.resume());
    return rows;
  }

  /** The most memory that the frontend's process has had resident. It needs Linux. */
  peakResidentBytes(): number {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${this.#node.child.pid}/status`, 'utf8'))![1]) * 1024;
  }

  async close(): Promise<void> {
    await this.#pool.destroy();
    if (this.#node.child.kill()) await once(this.#node.child, 'exit');
  }

  async #post(statement: Statement, accept: string): Promise<Dispatcher.ResponseData['body']> {
    const { statusCode, body } = await this.#pool.request({
      path: '/v1/sql',
      method: 'POST',
      headers: { accept, 'content-type': 'application/json' },
      body: JSON.stringify(statement),
    });
    if (statusCode !== 200) throw new Error(`${statement.sql.slice(0, 200)} failed: ${await body.text()}`);
    return body;
  }
}

/** With that many backend processes; 0 embeds the backend. */
export async function withServer<Result>(
  warehouse: string,
  backends: number,
  work: (server: Server) => Promise<Result>,
): Promise<Result> {
  const server = new Server(
    await startNode(['serve', `--warehouse=${warehouse}`, '--port=0', `--backends=${backends}`]),
  );
  return work(server).finally(() => server.close());
}
