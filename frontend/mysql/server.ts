import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { GrebeError, messageOf } from '../../core/errors.ts';
import { log } from '../../core/log.ts';
import type { Engine } from '../engine.ts';
import { MysqlConnection } from './connection.ts';
import { MysqlError } from './errors.ts';
import type { Gate } from './gate.ts';
import { Wire } from './wire.ts';

/** Random, so that a KILL which a load balancer hands to another frontend hits nobody, and above statements' own ids. */
const CONNECTION_IDS = [2 ** 30, 2 ** 31] as const;
const KEEP_ALIVE_MILLISECONDS = 60_000;

/** The MySQL protocol. mysql2's server side has no TLS, no prepared statements and no back-pressure, so this is Grebe's own. */
export class MysqlServer {
  readonly #engine: Engine;
  readonly #gate: Gate;
  readonly #mostConnections: number;
  readonly #server: Server;
  readonly #open = new Map<number, Readonly<{ connection: MysqlConnection; ended: Promise<unknown> }>>();

  constructor(engine: Engine, gate: Gate, mostConnections: number) {
    this.#engine = engine;
    this.#gate = gate;
    this.#mostConnections = mostConnections;
    const options = { noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MILLISECONDS };
    this.#server = createServer(options, (socket) => this.#accept(socket));
  }

  /** Returns the port. Port 0 takes any free one. */
  async listen(host: string, port: number): Promise<number> {
    await once(this.#server.listen({ host, port }), 'listening').catch((cause) => {
      const problem = `Cannot listen on ${host}, port ${port}: ${messageOf(cause)}.`;
      throw new GrebeError('INVALID_ARGUMENT', `${problem} Choose another with --host or --mysql-port.`, { cause });
    });
    this.#server.on('error', (error) => log.error({ error: messageOf(error) }, 'a MySQL connection was not accepted'));
    return (this.#server.address() as AddressInfo).port;
  }

  #accept(socket: Socket): void {
    const wire = new Wire(socket);
    if (this.#open.size >= this.#mostConnections) {
      const message = `The server has its ${this.#mostConnections} connections. Close some, or raise --max-connections.`;
      wire.refuse(new MysqlError('CON_COUNT_ERROR', 'SERVER_BUSY', message), false);
      return;
    }
    let id = randomInt(...CONNECTION_IDS);
    while (this.#open.has(id)) id = randomInt(...CONNECTION_IDS);
    const connection = new MysqlConnection(id, wire, this.#engine, this.#gate);
    this.#open.set(id, { connection, ended: connection.serve().then(() => this.#open.delete(id)) });
  }

  /** Takes no more connections, and resolves once the commands under way are answered. */
  async close(): Promise<void> {
    const socketsClosed = new Promise((resolve) => this.#server.close(resolve));
    for (const { connection } of this.#open.values()) connection.leave();
    await Promise.all([socketsClosed, ...Array.from(this.#open.values(), ({ ended }) => ended)]);
  }
}
