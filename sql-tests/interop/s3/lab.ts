import type { Client } from '../../../deploy/bench/client.ts';
import { clustered } from '../../../deploy/bench/clustered.ts';
import { createStatement, fillTable, type Table } from '../../../deploy/bench/table.ts';
import type { Vectors } from '../../../deploy/bench/vectors.ts';
import { Nodes } from '../../nodes.ts';
import { StoreProxy } from './proxy.ts';
import { BUCKET, type Store, startStore, useStore } from './store.ts';

export const WAREHOUSE = `s3://${BUCKET}/warehouse`;

export type Filled = Table & Readonly<{ data: Vectors }>;

/** A store behind a proxy, and servers that use it. */
export class Lab {
  readonly store: Store;
  readonly proxy: StoreProxy;
  readonly nodes = new Nodes(WAREHOUSE);

  private constructor(store: Store, proxy: StoreProxy) {
    this.store = store;
    this.proxy = proxy;
  }

  static async start(): Promise<Lab> {
    const store = await startStore();
    const proxy = await StoreProxy.start(store.url);
    useStore(proxy.url);
    return new Lab(store, proxy);
  }

  /** Stops every server, and makes the store well again. */
  reset(): Promise<void> {
    Object.assign(this.proxy, { delayMilliseconds: 0, faultOf: () => undefined });
    return this.nodes.close();
  }

  /** A compacted and indexed table of generated vectors. */
  async fill(name: string, shape: Readonly<{ rows: number; dimension: number; buckets: number }>): Promise<Filled> {
    const table = { name, buckets: shape.buckets, data: clustered({ ...shape, metric: 'l2', seed: 1, queries: 200 }) };
    await this.briefly(async (client) => {
      await client.json({ sql: createStatement(table) });
      await fillTable(client, name, table.data);
    });
    return table;
  }

  /** Runs `work` against a new embedded server. */
  async briefly<T>(work: (client: Client) => Promise<T>, flags: readonly string[] = []): Promise<T> {
    const node = await this.nodes.start('serve', flags);
    return work(this.nodes.client(node)).finally(() => node.stop('SIGTERM'));
  }

  async close(): Promise<void> {
    await this.reset();
    this.proxy.close();
    await this.store.close();
  }
}
