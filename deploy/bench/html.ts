import { escaped } from './markup.ts';
import type { Plot } from './plots.ts';
import type { Report } from './report.ts';
import { cellsOf, type TextTable } from './tables.ts';

const STYLE = `
body { font: 15px/1.45 system-ui, sans-serif; color: #1f2328; max-width: 1180px; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.15em; margin-top: 1.8em }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2em 1.2em }
dt { color: #59636e } dd { margin: 0; overflow-wrap: anywhere }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(360px, 100%), 1fr)); gap: 1em }
.plots svg { width: 100%; height: auto }
.table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em .8em; border-bottom: 1px solid #d8dee4; text-align: left; white-space: nowrap }
.number { text-align: right }`;

function htmlTable(table: TextTable): string {
  const [headings, ...rows] = cellsOf(table) as [string[], ...string[][]];
  const classes = headings.map((_, at) => (rows.every((row) => /^[\d.,]*$/.test(row[at]!)) ? ' class="number"' : ''));
  const line = (tag: string, cells: readonly string[]): string =>
    `<tr>${cells.map((cell, at) => `<${tag}${classes[at]}>${escaped(cell)}</${tag}>`).join('')}</tr>`;
  const lines = [line('th', headings), ...rows.map((row) => line('td', row))];
  return `<h2>${escaped(table.title)}</h2>\n<div class="table"><table>\n${lines.join('\n')}\n</table></div>`;
}

/** One file that asks for nothing else. */
export function htmlReport({ title, facts }: Report, plots: readonly Plot[], tables: readonly TextTable[]): string {
  const terms = Object.entries(facts).map(([name, text]) => `<dt>${escaped(name)}</dt><dd>${escaped(text)}</dd>`);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${escaped(title)}</title>
<style>${STYLE}</style>
<h1>${escaped(title)}</h1>
<dl>${terms.join('\n')}</dl>
<div class="plots">${plots.map(({ svg }) => svg).join('')}</div>
${tables.map(htmlTable).join('\n')}
</html>
`;
}
