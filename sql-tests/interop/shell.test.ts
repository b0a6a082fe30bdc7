import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Cluster, scratchWarehouse } from '../cluster.testing.ts';
import { ENDLESS, GREBE } from '../command.testing.ts';

const [warehouse, homes] = [scratchWarehouse(), scratchWarehouse()];
const [UP, CTRL_C, CTRL_D] = ['\x1b[A', '\x03', '\x04'];
const HOSTILE = '\x1b]0;title\x07\x1b[31m\x9b2J\u202e';
/** Node cannot make a pseudo-terminal. */
const ON_A_TERMINAL = 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';

let cluster;
beforeAll(async () => {
  cluster = await Cluster.start(warehouse);
  await cluster.sql('CREATE DATABASE zoo');
  await cluster.sql('CREATE TABLE zoo.birds (id INT PRIMARY KEY, wingspan INT, `wing colour` STRING, v ARRAY<FLOAT>)');
  await cluster.sql('INSERT INTO zoo.birds VALUES (1, 90, ?, array_repeat(0.5, 20))', [HOSTILE]);
});
afterAll(() => cluster.close());

function terminal(args, home = mkdtempSync(join(homes, 'home-'))) {
  const env = { ...process.env, HOME: home, TERM: 'xterm' };
  const child = spawn('python3', ['-c', ON_A_TERMINAL, process.execPath, GREBE, 'sql', ...args], { env });
  onTestFinished(() => child.kill());
  let [raw, seen] = ['', 0];
  child.stdout.setEncoding('utf8').on('data', (text) => {
    raw += text;
  });
  /** Types, and gives what appears until `awaited` has. */
  const type = async (keys, awaited) => {
    child.stdin.write(keys);
    const fresh = () => stripVTControlCharacters(raw.slice(seen)).replaceAll('\r', '');
    await vi.waitFor(() => expect(fresh().slice(-2000)).toMatch(awaited), { timeout: 30_000, interval: 10 });
    const shown = fresh();
    seen = raw.length;
    return shown;
  };
  const status = once(child, 'close').then(([code]) => code);
  const leave = (keys) => {
    child.stdin.write(keys);
    return status;
  };
  return { type, leave, home, raw: () => raw };
}

describe.each(['--warehouse', '--url'])('with %s', (flag) => {
  const shell = async (home) => {
    const started = terminal([flag, flag === '--url' ? cluster.url : warehouse], home);
    await started.type('', /default> $/);
    return started;
  };

  test('reads a statement over several lines, times it, and goes on after an error', async () => {
    const { type, leave } = await shell();
    await type('USE zoo;\r', /OK \([\d.]+ m?s\)\nzoo> $/);
    await type("SELECT ';' AS s, v -- ;\r", / {2}-> $/);
    const shown = await type('FROM birds;\r', /\n1 row \([\d.]+ m?s\)\nzoo> $/);
    expect(shown).toContain('| ; | [0.5, 0.5, 0.5, 0.5, ... 20 values] |');
    await type('SELECT v FROM birds\\G\r', /v: \[(0.5,){19}0.5\]\n1 row.*\nzoo> $/);
    await type('SELECT 1,\r nope;\r', /UNKNOWN_COLUMN: .*line 2, column 2\)\n {3}nope\n {3}\^\nzoo> $/);
    await type('help\r', /Ctrl-C.*zoo> $/s);
    expect(await leave(CTRL_D)).toBe(0);
  });

  test('Ctrl-C drops what is typed, and cancels a query that computes or prints', async () => {
    const { type, leave } = await shell();
    await type("SELECT 'open\r", /-> $/);
    await type(`half${CTRL_C}`, /\^C\ndefault> $/);
    await type(`SELECT sum(one) FROM (${ENDLESS}) AS t; CREATE DATABASE never;\rCREATE DATABASE never;\r`, /never;\n$/);
    if (flag === '--url') await vi.waitFor(async () => expect(await cluster.rows('SHOW PROCESSLIST')).toHaveLength(1));
    await type(CTRL_C, /CANCELLED: Stopped by Ctrl-C.\ndefault> $/);
    await type(`${ENDLESS};\r`, /\| +\d \| +\d \|/);
    await type(CTRL_C, /CANCELLED: Stopped by Ctrl-C.\ndefault> $/);
    await type('SHOW PROCESSLIST;\r', /\n0 rows.*\ndefault> $/);
    expect(await type('SHOW DATABASES;\r', /rows.*\ndefault> $/)).not.toContain('never');
    expect(await leave('exit\r')).toBe(0);
  });

  test('completes keywords, functions, databases, tables and columns', async () => {
    const { type } = await shell();
    for (const [keys, added] of [
      ['SEL', 'ECT'],
      [' l2_squared_distance_a', 'pproximate('],
      ['v, v) FROM z', 'oo.'],
      ['b', 'irds'],
      ['\rWHERE wings', 'pan'],
      [' > 1 AND `wing c', 'olour`'],
    ]) {
      // A tab in the midst of pasted text is text.
      await type(keys, keys.split('\r').at(-1));
      await type('\t', added);
    }
    await type(" <> '';\r", /1 row.*\ndefault> $/);
    await type(
      UP,
      /SELECT l2_squared_distance_approximate\(v, v\) FROM zoo.birds WHERE wingspan > 1 AND `wing colour` <> '';$/,
    );
  });
});

describe('on a terminal', () => {
  test('the history holds whole statements, without secrets, for its owner alone', async () => {
    const first = terminal(['--url', cluster.url]);
    await first.type('', /default> $/);
    await first.type(
      " SELECT 'quiet';\rSELECT 'my password';\rSELECT -- why\r'a\rb' AS s;\r",
      /\| a\\nb \|.*default> $/s,
    );
    expect(await first.leave('\\q\r')).toBe(0);
    const file = join(first.home, '.grebe_history');
    expect([readFileSync(file, 'utf8'), statSync(file).mode & 0o777]).toEqual(["SELECT 'a\\nb' AS s;\n", 0o600]);

    chmodSync(file, 0o644);
    const second = terminal(['--url', cluster.url], first.home);
    await second.type('', /default> $/);
    await second.type(`${UP}\r`, /\| a\\nb \|.*default> $/s);
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  test('a history that cannot be written is said once, and the shell works', async () => {
    const blocker = join(homes, 'file');
    writeFileSync(blocker, '');
    const { type } = terminal(['--url', cluster.url, '--history', join(blocker, 'history')]);
    await type('', /default> $/);
    const shown = await type('SELECT 1; SELECT 22;\r', /\| 22 \|.*default> $/s);
    expect(shown.match(/The history is not kept/g)).toHaveLength(1);
  });

  test('control characters in data stay text, in every format and in errors', async () => {
    const { type, raw } = terminal(['--url', cluster.url, '--database', 'zoo']);
    await type('', /zoo> $/);
    for (const format of ['table', 'vertical', 'csv', 'json'])
      await type(`\\format ${format}\rSELECT \`wing colour\` FROM birds;\r`, /\\u009b2J\\u202e.*zoo> $/s);
    const failing = terminal(['--url', cluster.url, '-e', `SELECT \`${HOSTILE}\``]);
    expect(await failing.leave('')).toBe(1);
    expect(failing.raw()).toContain('\\x1b]0;title\\x07');
    for (const control of ['\x1b]', '\x07', '\x1b[31m', '\x9b', '\u202e'])
      expect(raw() + failing.raw()).not.toContain(control);
  });

  test('a database that does not exist shows before the first prompt', async () => {
    const { leave, raw } = terminal(['--url', cluster.url, '--database', 'nowhere']);
    expect([await leave(''), raw()]).toEqual([1, expect.stringMatching(/^UNKNOWN_DATABASE/)]);
  });
});
