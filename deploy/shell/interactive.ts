import { createInterface, type Interface } from 'node:readline';
import stringWidth from 'string-width';
import { GrebeError } from '../../core/errors.ts';
import { OUTPUT_FORMATS } from './formats.ts';
import { HISTORY_ENTRIES, History } from './history.ts';
import { printable, printableLines } from './printable.ts';
import { isOutputClosed, type Printer } from './printer.ts';
import { StatementSplitter, type TypedStatement } from './statements.ts';

const HELP = `End a statement with ; for a table, or with \\G for one line a value and whole vectors.

  Tab            complete a keyword, function, table or column
  Up, Down       earlier statements that begin with what is typed
  Ctrl-C         cancel the running statement, or drop the one being typed
  \\format NAME   print as ${OUTPUT_FORMATS.join(', ')}
  \\q, Ctrl-D     leave

To look around: SHOW DATABASES;  USE db;  SHOW TABLES;  DESC t;  EXPLAIN SELECT ..;
`;

/** The prompt of `grebe sql`. Lines that are typed or pasted while a statement runs wait for their turn. */
export class Shell {
  readonly #printer: Printer;
  readonly #screen: NodeJS.WriteStream;
  readonly #history: History;
  readonly #lines: Interface;
  readonly #recalled: string[] = [];
  readonly #waiting: string[] = [];
  #splitter = new StatementSplitter();
  #running: AbortController | undefined;
  #isInterrupted = false;
  #hasEnded = false;
  #wake = (): void => {};

  constructor(printer: Printer, screen: NodeJS.WriteStream, historyFile: string) {
    this.#printer = printer;
    this.#screen = screen;
    this.#history = new History(historyFile);
    this.#lines = createInterface({
      input: process.stdin,
      output: screen,
      terminal: true,
      history: this.#recalled,
      historySize: HISTORY_ENTRIES,
      completer: (line: string, done: (error: null, found: [string[], string]) => void) =>
        void this.#complete(line).then((found) => done(null, found)),
    });
    this.#lines.on('SIGINT', () => this.#interrupt());
    this.#lines.on('SIGCONT', () => this.#lines.prompt(true));
    this.#lines.on('line', (line) => {
      this.#waiting.push(line);
      // What is typed ahead is not shown behind a prompt.
      this.#lines.setPrompt('');
      this.#wake();
    });
    this.#lines.on('close', () => {
      this.#hasEnded = true;
      this.#wake();
    });
  }

  async run(): Promise<void> {
    try {
      for (let line = await this.#nextLine(); line !== undefined; line = await this.#nextLine()) {
        const command = this.#splitter.isEmpty && /^\s*(\\\S*|help|exit|quit)(?:\s+(\w+))?[\s;]*$/i.exec(line);
        if (command && /^(\\q|exit|quit)$/i.test(command[1]!)) return;
        if (command) this.#obey(command[1]!.toLowerCase(), command[2]);
        else await this.#take(line);
      }
      this.#screen.write('\n');
    } finally {
      this.#lines.close();
    }
  }

  async #nextLine(): Promise<string | undefined> {
    if (this.#waiting.length === 0 && !this.#hasEnded) {
      this.#prompt();
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    return this.#waiting.shift();
  }

  #prompt(): void {
    const first = `${printable(this.#printer.session.database)}> `;
    // Whole statements take the place of the single lines that readline has noted.
    this.#recalled.splice(0, Number.POSITIVE_INFINITY, ...this.#history.entries);
    this.#lines.setPrompt(this.#splitter.isEmpty ? first : '-> '.padStart(first.length));
    this.#lines.prompt(true);
  }

  #obey(command: string, argument: string | undefined): void {
    const format = OUTPUT_FORMATS.find((name) => name === argument);
    if (command === '\\format' && format) this.#printer.format = format;
    else this.#screen.write(HELP);
  }

  async #take(line: string): Promise<void> {
    if (this.#splitter.isEmpty) this.#splitter = new StatementSplitter();
    const isPrivate = `${this.#splitter.unfinished}${line}`.startsWith(' ');
    this.#isInterrupted = false;
    for (const statement of this.#splitter.push(`${line}\n`)) {
      this.#history.add(`${isPrivate ? ' ' : ''}${statement.sql}${statement.ending}`);
      if (!this.#isInterrupted) await this.#execute(statement);
    }
  }

  async #execute({ sql, ending }: TypedStatement): Promise<void> {
    this.#running = new AbortController();
    try {
      await this.#printer.run({ sql }, this.#running, ending === '\\G' ? 'vertical' : undefined);
    } catch (thrown) {
      if (isOutputClosed(thrown)) throw thrown;
      const { code, message, position } = GrebeError.from(thrown);
      console.error(printableLines(`${code}: ${message}`));
      if (position) console.error(pointer(sql.split('\n')[position.line - 1] ?? '', position.column));
    } finally {
      this.#running = undefined;
    }
  }

  #interrupt(): void {
    const running = this.#running;
    // A statement that does not stop must not hold the terminal.
    if (running && this.#isInterrupted) {
      this.#lines.close();
      process.kill(process.pid, 'SIGINT');
    }
    this.#isInterrupted = true;
    this.#waiting.length = 0;
    this.#splitter = new StatementSplitter();
    this.#lines.write(null, { ctrl: true, name: 'e' });
    this.#lines.write(null, { ctrl: true, name: 'u' });
    this.#screen.write('^C\n');
    if (running) running.abort(new GrebeError('CANCELLED', 'Stopped by Ctrl-C.'));
    else this.#prompt();
  }

  async #complete(line: string): Promise<[string[], string]> {
    const { complete } = await import('./completion.ts');
    return complete(this.#printer.session, this.#splitter.unfinished + line, this.#lines.line.slice(line.length));
  }
}

const SHOWN_AROUND = 40;

/** The part of a line around a column, with a mark beneath that. */
function pointer(line: string, column: number): string {
  const characters = [...line.replaceAll('\t', ' ')];
  const part = (start: number, end: number): string => printable(characters.slice(Math.max(0, start), end).join(''));
  const before = part(column - 1 - SHOWN_AROUND, column - 1);
  return `  ${before}${part(column - 1, column + SHOWN_AROUND)}\n  ${' '.repeat(stringWidth(before))}^`;
}
