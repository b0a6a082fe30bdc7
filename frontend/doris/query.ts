import type { FastifyReply, FastifyRequest } from 'fastify';
import { type Column, childTypes } from '../../core/columns/column.ts';
import { GrebeError } from '../../core/errors.ts';
import { sendChunks } from '../../core/http/send.ts';
import { KiB } from '../../core/limits.ts';
import { loggedError } from '../../core/log.ts';
import { typeName } from '../../core/types.ts';
import { callerOf } from '../access/caller.ts';
import { INTERNAL_CATALOG } from '../catalogs/names.ts';
import type { Engine } from '../engine.ts';
import { nestedWriter } from '../mysql/text-values.ts';
import { ByteSink } from '../replies/byte-sink.ts';
import { jsonWriter, type ValueWriter } from '../replies/json-values.ts';
import { type Result, resultColumns } from '../result.ts';

export type QueryRoute = { Params: Readonly<{ catalog: string; database: string }>; Body?: Buffer };

const CODE = { ok: 0, failed: 1, badRequest: 403 };
const DEFAULT_LIMIT = 1000;
const CHUNK_BYTES = 64 * KiB;

/** As in Doris, a failure is still HTTP 200 and says so in `code`. */
export async function answerQuery(
  engine: Engine,
  request: FastifyRequest<QueryRoute>,
  reply: FastifyReply,
): Promise<unknown> {
  const startedAt = performance.now();
  const { stmt: sql, limit = DEFAULT_LIMIT, is_sync: isSync = true } = fieldsOf(request.body);
  if (typeof sql !== 'string' || sql === '' || !Number.isInteger(limit) || (limit as number) < 1)
    return failure('Send JSON such as {"stmt": "SELECT 1", "limit": 1000}.', CODE.badRequest, 'Bad Request');
  if (isSync !== true) return failure('Grebe runs a statement only while its client waits. Leave is_sync out.');
  const { catalog, database } = request.params;
  const session = {
    database: `${catalog === 'default_cluster' ? INTERNAL_CATALOG : catalog}.${database}`,
    settings: {},
  };
  const caller = callerOf(request, reply);
  try {
    const result = await engine.execute({ sql, params: [], ...session }, caller);
    const isCut = request.headers['x-doris-stream'] === 'false';
    const body = resultBody(result, isCut ? (limit as number) : null, startedAt);
    return await sendChunks(reply, 'application/json', body, caller.cancel.signal);
  } catch (thrown) {
    const { code, message } = loggedError(thrown, caller.queryId);
    return failure(`Failed to execute sql: ${code}: ${message}`);
  } finally {
    // A result that was cut has work left.
    caller.cancel.abort(new GrebeError('CANCELLED', 'The reply is complete.'));
  }
}

function fieldsOf(body: Buffer | undefined): Readonly<Record<string, unknown>> {
  try {
    return JSON.parse(new TextDecoder().decode(body)) ?? {};
  } catch {
    return {};
  }
}

function failure(data: string, code = CODE.failed, msg = 'Error'): object {
  return { msg, code, data, count: 0 };
}

/** `code` comes last, so a reply that fails midway never has one. */
async function* resultBody(result: Result, limit: number | null, startedAt: number): AsyncIterable<Uint8Array> {
  const sink = new ByteSink();
  const meta = result.columns.map(({ name, type }) => ({ name, type: typeName(type) }));
  const hasRows = meta.length > 0;
  sink.text(
    hasRows
      ? `{"data":{"type":"result_set","meta":${JSON.stringify(meta)},"data":[`
      : '{"data":{"type":"exec_status","status":{}',
  );
  let [count, truncated] = [0, false];
  for await (const batch of result.batches) {
    const writers = resultColumns(result, batch).map((column) => cellWriter(column, sink));
    truncated = limit !== null && count + batch.rowCount > limit;
    for (let row = 0; row < batch.rowCount && count !== limit; row++) {
      sink.ascii(count++ > 0 ? ',[' : '[');
      for (let at = 0; at < writers.length; at++) {
        if (at > 0) sink.ascii(',');
        writers[at]!(row);
      }
      sink.ascii(']');
      if (sink.length >= CHUNK_BYTES) yield sink.take();
    }
    if (truncated) break;
  }
  const ending = {
    msg: 'success',
    code: CODE.ok,
    ...(limit !== null && { count: 0, truncated }),
    notice: result.notice,
  };
  sink.text(
    `${hasRows ? ']' : ''},"time":${Math.round(performance.now() - startedAt)}},${JSON.stringify(ending).slice(1)}`,
  );
  yield sink.take();
}

/** Doris reads its own MySQL port for this call, so an array, a map or a row arrives as text. */
function cellWriter(column: Column, sink: ByteSink): ValueWriter {
  if (childTypes(column.type).length === 0) return jsonWriter(column, sink);
  const text = new ByteSink();
  const write = nestedWriter(column, text);
  return (row) => {
    if (column.nulls?.[row]) return sink.ascii('null');
    text.length = 0;
    write(row);
    sink.text(JSON.stringify(text.bytes.toString('utf8', 0, text.length)));
  };
}
