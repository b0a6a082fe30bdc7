import { Scanner } from './scanner.ts';

export type ScriptStatement = Readonly<{ text: string; start: number }>;

/** The statements of a script, without their semicolons and without the comments between them. */
export function splitStatements(script: string): ScriptStatement[] {
  const statements: ScriptStatement[] = [];
  const scanner = new Scanner(script);
  let start: number | undefined;
  let end = 0;
  for (;;) {
    const lexeme = scanner.next();
    if (lexeme && lexeme.key !== ';') {
      start ??= lexeme.start;
      end = lexeme.end;
      continue;
    }
    if (start !== undefined) statements.push({ text: script.slice(start, end), start });
    if (!lexeme) return statements;
    start = undefined;
  }
}
