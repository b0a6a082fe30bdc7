import { GrebeError, messageOf } from '../core/errors.ts';
import { LIMITS } from '../core/limits.ts';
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

function requireFewBrackets(text: string): void {
  let count = 0;
  for (const bracket of '[{') for (let at = text.indexOf(bracket); at >= 0; at = text.indexOf(bracket, at + 1)) count++;
  if (count <= LIMITS.requestBrackets) return;
  const problem = `The request has more than ${LIMITS.requestBrackets.toLocaleString('en')} opening brackets.`;
  throw new GrebeError('LIMIT_EXCEEDED', `${problem} Split it, or send its rows as a load.`);
}

/** The body of `POST /v1/sql`. */
export function parseSqlRequest(text: string): SqlRequest {
  if (text.length > LIMITS.requestBrackets) requireFewBrackets(text);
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
