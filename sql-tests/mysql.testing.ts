import { once } from 'node:events';
import { connect } from 'node:net';
import mysql from 'mysql2/promise';
import { onTestFinished } from 'vitest';

/** A mysql2 connection that lasts until the test ends. Rows are arrays, and dates and long numbers are text. */
export async function open({ mysqlPort }, options = {}) {
  const connection = await mysql.createConnection({
    host: '127.0.0.1',
    port: mysqlPort,
    user: 'ana',
    rowsAsArray: true,
    dateStrings: true,
    supportBigNumbers: true,
    ...options,
  });
  connection.on('error', () => {});
  onTestFinished(() => connection.destroy());
  return Object.assign(connection, {
    rows: async (sql, values) => (await connection.query(sql, values))[0],
    bound: async (sql, values) => (await connection.execute(sql, values))[0],
    value: async (sql) => (await connection.rows(sql))[0][0],
  });
}

/** A client that writes packets by hand, for what mysql2 never sends. */
export class RawClient {
  #received = Buffer.alloc(0);

  constructor({ mysqlPort }) {
    this.socket = connect(mysqlPort, '127.0.0.1').on('error', () => {});
    this.socket.on('data', (chunk) => {
      this.#received = Buffer.concat([this.#received, chunk]);
    });
    this.closed = new Promise((resolve) => this.socket.once('close', resolve));
    onTestFinished(() => this.socket.destroy());
  }

  send(sequence, ...parts) {
    const payload = Buffer.concat(parts.map((part) => Buffer.from(part)));
    const header = Buffer.from([0, 0, 0, sequence]);
    header.writeUIntLE(payload.length, 0, 3);
    this.socket.write(Buffer.concat([header, payload]));
  }

  async read() {
    const end = () => (this.#received.length < 4 ? Number.POSITIVE_INFINITY : 4 + this.#received.readUIntLE(0, 3));
    while (this.#received.length < end()) await once(this.socket, 'data');
    const payload = this.#received.subarray(4, end());
    this.#received = this.#received.subarray(end());
    return payload;
  }

  /** The number of the error that comes next, or null for any other packet. */
  async errorNumber() {
    const payload = await this.read();
    return payload[0] === 0xff ? payload.readUInt16LE(1) : null;
  }

  /** Reads the greeting and answers it, with the capabilities PROTOCOL_41, SECURE_CONNECTION and PLUGIN_AUTH. */
  async answerGreeting(user = 'ana', proof = [], plugin = 'mysql_native_password') {
    await this.read();
    this.send(1, [0, 0x82, 0x08, 0], Buffer.alloc(28), `${user}\0`, [proof.length], proof, `${plugin}\0`);
    return this;
  }
}
