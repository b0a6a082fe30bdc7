import { GrebeError, type SourcePosition } from '../../core/errors.ts';
import { type Lexeme, Scanner } from '../../frontend/sql/scanner.ts';

export type TypedStatement = Readonly<{
  /** Without the comments around it. */
  sql: string;
  /** `\G` asks for one line a value. The last statement of a script may have no ending. */
  ending: ';' | '\\G' | '';
  /** Of its first word, in all the text so far. */
  position: SourcePosition;
}>;

/** Cuts text into statements as it arrives. */
export class StatementSplitter {
  #text = '';
  #position: SourcePosition = { line: 1, column: 1 };
  /** The span of the statement so far, short of its last lexeme, which more text may yet change. */
  #span: { start: number; end: number } | undefined;
  #resumeAt = 0;

  /** Whether no statement, string or comment has begun. */
  get isEmpty(): boolean {
    return new Scanner(this.#text).next() === undefined;
  }

  get unfinished(): string {
    return this.#text;
  }

  push(text: string): TypedStatement[] {
    this.#text += text;
    return /[;G]/.test(text) ? this.#scan(false) : [];
  }

  end(): TypedStatement[] {
    return this.#scan(true);
  }

  #scan(isLast: boolean): TypedStatement[] {
    const text = this.#text;
    const scanner = new Scanner(text, this.#resumeAt);
    const statements: TypedStatement[] = [];
    let [counted, consumed] = [0, 0];
    let last: Lexeme | undefined;
    const keepLast = (): void => {
      if (last) this.#span = { start: this.#span?.start ?? last.start, end: last.end };
    };
    const finish = (ending: TypedStatement['ending'], end: number): void => {
      if (this.#span) {
        this.#position = advanced(this.#position, text.slice(counted, this.#span.start));
        counted = this.#span.start;
        statements.push({ sql: text.slice(this.#span.start, this.#span.end), ending, position: this.#position });
      }
      [this.#span, last, consumed] = [undefined, undefined, end];
    };
    for (let lexeme = scanner.next(); lexeme; lexeme = scanner.next()) {
      if (last?.key === '\\' && lexeme.start === last.end && lexeme.kind === 'word' && lexeme.text === 'G') {
        finish('\\G', lexeme.end);
        continue;
      }
      keepLast();
      last = lexeme;
      if (lexeme.key === ';') finish(';', lexeme.end);
    }
    if (isLast) {
      keepLast();
      finish('', text.length);
    }
    this.#position = advanced(this.#position, text.slice(counted, consumed));
    this.#text = text.slice(consumed);
    this.#resumeAt = (last?.start ?? consumed) - consumed;
    this.#span &&= { start: this.#span.start - consumed, end: this.#span.end - consumed };
    return statements;
  }
}

/** Columns count characters, as the server's do. */
function advanced({ line, column }: SourcePosition, text: string): SourcePosition {
  const lines = text.split('\n');
  const characters = lines.at(-1)!.replace(/[\udc00-\udfff]/g, '').length;
  return { line: line + lines.length - 1, column: (lines.length > 1 ? 1 : column) + characters };
}

/** An error in a statement, with its place counted from the start of the script instead. */
export function placedInScript(error: unknown, { position: start }: TypedStatement): unknown {
  if (!(error instanceof GrebeError && error.position)) return error;
  const { line, column } = error.position;
  const position = { line: start.line + line - 1, column: line === 1 ? start.column + column - 1 : column };
  const inWords = (place: SourcePosition): string => `line ${place.line}, column ${place.column}`;
  return new GrebeError(error.code, error.message.replace(inWords(error.position), inWords(position)), { position });
}
