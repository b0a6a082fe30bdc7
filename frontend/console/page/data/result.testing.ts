import { Result } from './result.ts';

/** `columns` are such as 'id INT', and `rows` is JSON. */
export function resultOf(columns, rows) {
  const fields = columns.map((column) => {
    const [, name, type] = /^(\S+) (.*)$/.exec(column);
    return { name, type };
  });
  const result = new Result();
  result.add(Buffer.from(`{"columns":${JSON.stringify(fields)},"rows":${rows},"stats":{}}`));
  return result;
}
