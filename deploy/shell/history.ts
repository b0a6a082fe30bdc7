import { appendFileSync, chmodSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { messageOf } from '../../core/errors.ts';
import { Scanner } from '../../frontend/sql/scanner.ts';
import { printable } from './printable.ts';

export const HISTORY_ENTRIES = 1000;
const OWNER_ONLY = 0o600;
const MAY_HOLD_SECRET = /password|secret|identified|access.?key|security.?token/i;

/** The statements of earlier shells, in a file that only its owner can read. Each is appended, so shells may overlap. */
export class History {
  /** Newest first. */
  readonly entries: string[] = [];
  #file: string;

  /** An empty `file` keeps nothing past this shell. */
  constructor(file: string) {
    this.#file = file;
    this.#withFile(() => {
      if (!existsSync(file) || !statSync(file).isFile()) return;
      chmodSync(file, OWNER_ONLY);
      const lines = readFileSync(file, 'utf8').split('\n').filter(Boolean);
      const kept = lines.slice(-HISTORY_ENTRIES);
      if (lines.length > 2 * HISTORY_ENTRIES) writeFileSync(file, `${kept.join('\n')}\n`);
      this.entries.push(...kept.map(printable).reverse());
    });
  }

  /** Text that begins with a space or seems to hold a secret can be recalled, but is not written down. */
  add(text: string): void {
    const entry = onOneLine(text);
    if (entry === '' || entry === this.entries[0]) return;
    this.entries.unshift(entry);
    this.entries.splice(HISTORY_ENTRIES);
    if (text.startsWith(' ') || MAY_HOLD_SECRET.test(entry)) return;
    this.#withFile(() => appendFileSync(this.#file, `${entry}\n`, { mode: OWNER_ONLY }));
  }

  #withFile(work: () => void): void {
    try {
      if (this.#file) work();
    } catch (error) {
      console.error(`The history is not kept: ${messageOf(error)}. Choose another file with --history.`);
      this.#file = '';
    }
  }
}

/** The same SQL. Comments are dropped, since one would swallow the lines after it. */
function onOneLine(sql: string): string {
  const scanner = new Scanner(sql);
  let [line, end] = ['', 0];
  for (let lexeme = scanner.next(); lexeme; lexeme = scanner.next()) {
    const gap = line !== '' && lexeme.start > end ? ' ' : '';
    const written = sql.slice(lexeme.start, lexeme.end);
    line +=
      gap +
      (lexeme.kind === 'string'
        ? written.replace(/\\?\n|(\\.)/g, (_, pair) => pair ?? '\\n')
        : written.replaceAll('\n', ' '));
    end = lexeme.end;
  }
  return line;
}
