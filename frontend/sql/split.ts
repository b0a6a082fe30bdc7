import { Scanner } from './scanner.ts';

/** The statements of a script, without their semicolons and without the comments between them. */
export function splitStatements(script: string): string[] {
  const statements: string[] = [];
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
    if (start !== undefined) statements.push(script.slice(start, end));
    if (!lexeme) return statements;
    start = undefined;
  }
}
