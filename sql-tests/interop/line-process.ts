import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

type Pending = Readonly<{ op: string; resolve: (result: unknown) => void; reject: (error: Error) => void }>;

const DIAGNOSTICS_KEPT_CHARS = 8000;

/** A child process that answers each line of JSON with one line of JSON, in order. It exits when its input ends. */
export class LineProcess {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #pending: Pending[] = [];
  readonly #ended: Promise<void>;
  #diagnostics = '';
  #endedBecause: Error | undefined;

  constructor(command: string, args: readonly string[], env: Readonly<Record<string, string>> = {}) {
    this.#child = spawn(command, args, { env: { ...process.env, ...env } });
    this.#child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#diagnostics = (this.#diagnostics + text).slice(-DIAGNOSTICS_KEPT_CHARS);
    });
    // A broken pipe means that the process is gone, which `close` reports along with its last words.
    this.#child.stdin.on('error', () => {});
    createInterface({ input: this.#child.stdout }).on('line', (line) => this.#receive(line));
    this.#ended = new Promise<string>((resolve) => {
      this.#child.on('error', (error) => resolve(error.message));
      this.#child.on('close', (status, signal) => resolve(signal ?? `status ${status}`));
    }).then((reason) => {
      this.#endedBecause = new Error(`${command} has ended (${reason}).\n${this.#diagnostics}`);
      for (const { reject } of this.#pending.splice(0)) reject(this.#endedBecause);
    });
  }

  call<Result>(op: string, request: object): Promise<Result> {
    if (this.#endedBecause) return Promise.reject(this.#endedBecause);
    const line = JSON.stringify({ ...request, op });
    return new Promise<Result>((resolve, reject) => {
      this.#pending.push({ op, resolve: (result) => resolve(result as Result), reject });
      this.#child.stdin.write(`${line}\n`);
    });
  }

  close(): Promise<void> {
    this.#child.stdin.end();
    return this.#ended;
  }

  #receive(line: string): void {
    // A crashing JVM prints its report on stdout.
    if (!line.startsWith('{')) {
      this.#diagnostics += `${line}\n`;
      return;
    }
    const reply: { result?: unknown; error?: string } = JSON.parse(line);
    const pending = this.#pending.shift();
    if (reply.error === undefined) pending?.resolve(reply.result);
    else pending?.reject(new Error(`${pending.op} failed: ${reply.error}`));
  }
}
