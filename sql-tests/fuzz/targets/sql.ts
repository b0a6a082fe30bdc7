import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { GrebeError } from '../../../core/errors.ts';
import { Client } from '../../../deploy/bench/client.ts';
import { type NodeProcess, startNode } from '../../../deploy/node-process.ts';
import { parseRecords, type TestRecord } from '../../../deploy/slt/records.ts';
import { parseStatement } from '../../../frontend/sql/parse.ts';
import { FIXTURE_WAREHOUSE } from '../../fixtures/fixtures.ts';
import { fault } from '../guards.ts';
import { mutateText, piecesOf, type Random } from '../mutations.ts';
import type { Sample, Targets } from '../target.ts';

const CASES = join(FIXTURE_WAREHOUSE, '../../cases');

const ODD_PIECES = [
  ...`0 -1 2147483648 9223372036854775807 -9223372036854775808 1e308 1e999 0.${'0'.repeat(40)}1 ${'9'.repeat(40)}`.split(
    ' ',
  ),
  ..."NULL TRUE * ? [] [[]] [NULL] () '' '\\' '%' '😀' X'f' ` `` \" ' /* /*+ -- ; @ @@ . :: -> => constructor __proto__".split(
    ' ',
  ),
];

type CaseFile = Readonly<{ database: string; records: readonly TestRecord[] }>;

/** Without the statements that name a location, so that no mutation can name another. */
function caseFiles(): CaseFile[] {
  return readdirSync(CASES)
    .sort()
    .map((name) => {
      const database = name.replace(/\W/g, '_');
      const lines = readFileSync(join(CASES, name), 'utf8').replaceAll('__DB__', database).split('\n');
      return { database, records: parseRecords(name, lines).filter(({ sql }) => !/:\/\/|catalog/i.test(sql)) };
    });
}

function mutatorOf(files: readonly CaseFile[]): (records: readonly TestRecord[], random: Random) => Uint8Array {
  const known = [...new Set(files.flatMap(({ records }) => records.flatMap(({ sql }) => piecesOf(sql))))];
  return (records, random) => mutateText(random.pick(records).sql, random, random.pick([known, ODD_PIECES]));
}

const textOf = (input: Uint8Array): string => new TextDecoder().decode(input);

function parserSamples(): Sample[] {
  const files = caseFiles();
  const mutate = mutatorOf(files);
  return files.map(({ database, records }) => ({
    name: database,
    sound: Buffer.from('SELECT 1'),
    mutate: (random) => mutate(records, random),
    read: (input) => parseStatement(textOf(input), []),
  }));
}

let server: Promise<NodeProcess> | undefined;

/** The one server of this process, which ends with it. */
export function fuzzedServer(scratch: string): Promise<NodeProcess> {
  server ??= startNode(['serve', `--warehouse=${scratch}`, '--port=0', '--mysql-port=0', '--threads=1']).then(
    (node) => {
      node.child.once('exit', (status, signal) => fault(`The server ended with ${status ?? signal}`));
      return node;
    },
  );
  return server;
}

/** Each file's statements are run on the tables that it makes. */
async function serverSamples(scratch: string): Promise<Sample[]> {
  const client = new Client((await fuzzedServer(scratch)).url);
  const files = caseFiles();
  const mutate = mutatorOf(files);
  return files.map(({ database, records: all }) => {
    const records = all.filter(({ sql }) => !/^DROP/.test(sql));
    const run = async (sql: string): Promise<unknown> =>
      client.json({ sql, database, settings: { query_timeout: 5 } }).catch((error) => {
        throw error.code === 'INTERNAL' ? new Error(`${error.message} ${sql}`) : error;
      });
    const makeTables = async (): Promise<void> => {
      await run(`CREATE DATABASE ${database}`);
      for (const { sql, expects } of records) if (/^(ok|count)$/.test(expects.kind)) await run(sql).catch(() => {});
    };
    let tables: Promise<void> | undefined;
    const read = async (input: Uint8Array): Promise<unknown> => {
      tables ??= makeTables();
      await tables;
      return run(textOf(input));
    };
    // Most mutations are refused by the parser, which has a target of its own.
    const parsing = (random: Random): Uint8Array => {
      for (;;) {
        const input = mutate(records, random);
        if (!isRefused(input)) return input;
      }
    };
    return { name: database, sound: Buffer.from('SELECT 1'), mutate: parsing, read };
  });
}

function isRefused(input: Uint8Array): boolean {
  try {
    parseStatement(textOf(input), []);
    return false;
  } catch (error) {
    return error instanceof GrebeError;
  }
}

export const SQL_TARGETS: Targets = {
  'sql-parser': { quickCount: 1000, samples: parserSamples },
  'sql-server': { quickCount: 100, streak: 100, samples: serverSamples },
};
