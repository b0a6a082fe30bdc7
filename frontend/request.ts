import { GrebeError, messageOf } from '../core/errors.ts';
import { parseJson } from '../core/text/json.ts';
import { unpackParam } from '../core/wire/params.ts';
import { DEFAULT_DATABASE } from '../lake-reader/table/warehouse.ts';
import type { Session } from './result.ts';

export type SqlRequest = Session & Readonly<{ sql: string; params: readonly unknown[] }>;

const EXAMPLE = 'Send JSON such as {"sql": "SELECT ?", "params": [1]}.';

function badRequest(problem: string): GrebeError {
  return new GrebeError('BAD_REQUEST', `${problem}. ${EXAMPLE}`);
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The body of `POST /v1/sql`. */
export function parseSqlRequest(text: string): SqlRequest {
  let body: unknown;
  try {
    body = parseJson(text);
  } catch (error) {
    throw badRequest(`The body is not JSON: ${messageOf(error)}`);
  }
  return toSqlRequest(body);
}

export function toSqlRequest(body: unknown): SqlRequest {
  if (!isObject(body)) throw badRequest('The body is not a JSON object');
  const { sql, params, database, settings, ...others } = body;
  const [unknownField] = Object.keys(others);
  if (unknownField !== undefined)
    throw badRequest(`The field "${unknownField}" is none of sql, params, database and settings`);
  const request = { sql, params: params ?? [], database: database ?? DEFAULT_DATABASE, settings: settings ?? {} };
  if (typeof request.sql !== 'string') throw badRequest('"sql" must be a string');
  if (!Array.isArray(request.params)) throw badRequest('"params" must be an array');
  if (typeof request.database !== 'string') throw badRequest('"database" must be a string');
  if (!isObject(request.settings)) throw badRequest('"settings" must be an object');
  request.params = request.params.map((value) => unpackParam(value));
  return request as SqlRequest;
}
