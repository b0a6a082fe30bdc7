import { escaped } from './markup.ts';

export type Point = Readonly<{ recall: number; value: number; note: string }>;
export type Series = Readonly<{ name: string; colour: string; dashes?: string; points: readonly Point[] }>;

const [WIDTH, LEFT, RIGHT, TOP, BOTTOM] = [440, 62, 420, 36, 270];
const LEGEND_TOP = BOTTOM + 56;
const LEGEND_LINE = 18;
const RECALL_TICKS = [0, 0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.997, 1];

/** Stretches the last percents, where engines are compared, and still has room for a recall of 1. */
function stretched(recall: number): number {
  return -Math.log(1.002 - recall);
}

/** Round numbers around the values, for a logarithmic axis. */
function valueTicks(values: readonly number[]): number[] {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const leads = most / least > 300 ? [1] : [1, 2, 5];
  const all = Array.from({ length: 16 }, (_, at) => leads.map((lead) => Number(`${lead}e${at - 6}`))).flat();
  return all.slice(
    all.findLastIndex((tick) => tick <= least),
    all.findIndex((tick) => tick > most) + 1,
  );
}

function scale(ticks: readonly number[], warp: (value: number) => number, from: number, to: number) {
  const [first, last] = [warp(ticks[0]!), warp(ticks.at(-1)!)];
  return (value: number): number => Number((from + ((to - from) * (warp(value) - first)) / (last - first)).toFixed(1));
}

function text(x: number, y: number, anchor: string, content: string, attributes = ''): string {
  return `<text x="${x}" y="${y}" text-anchor="${anchor}"${attributes}>${escaped(content)}</text>`;
}

/** Lines of some positive value against recall, as an SVG document that can also stand inside HTML. */
export function recallChart(title: string, unit: string, series: readonly Series[]): string {
  const points = series.flatMap((each) => each.points);
  const lowest = Math.min(0.99, ...points.map(({ recall }) => recall));
  const across = RECALL_TICKS.slice(RECALL_TICKS.findLastIndex((tick) => tick <= lowest));
  const up = valueTicks(points.map(({ value }) => value));
  const [x, y] = [scale(across, stretched, LEFT, RIGHT), scale(up, Math.log, BOTTOM, TOP)];
  const height = LEGEND_TOP + LEGEND_LINE * Math.ceil(series.length / 2);

  const grid = [
    ...across.map((tick) => `M${x(tick)} ${TOP}V${BOTTOM}`),
    ...up.map((tick) => `M${LEFT} ${y(tick)}H${RIGHT}`),
  ];
  const drawn = series.flatMap(({ name, colour, dashes = 'none', points: own }, at) => {
    const stroke = `fill="none" stroke="${colour}" stroke-width="2" stroke-dasharray="${dashes}"`;
    const [keyX, keyY] = [20 + 210 * (at % 2), LEGEND_TOP + LEGEND_LINE * (at >> 1)];
    return [
      `<polyline ${stroke} points="${own.map(({ recall, value }) => `${x(recall)},${y(value)}`).join(' ')}"/>`,
      ...own.map(
        ({ recall, value, note }) =>
          `<circle cx="${x(recall)}" cy="${y(value)}" r="3" fill="${colour}"><title>${escaped(note)}</title></circle>`,
      ),
      `<path ${stroke} d="M${keyX} ${keyY}h26"/>`,
      text(keyX + 32, keyY + 4, 'start', name),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" height="${height}" role="img" font-family="sans-serif" font-size="12" fill="#1f2328">`,
    `<title>${escaped(title)}</title><rect width="100%" height="100%" fill="#fff"/>`,
    text(WIDTH / 2, 20, 'middle', title, ' font-weight="bold" font-size="13"'),
    `<path stroke="#d8dee4" d="${grid.join('')}"/>`,
    ...across.map((tick) => text(x(tick), BOTTOM + 16, 'middle', String(tick))),
    ...up.map((tick) => text(LEFT - 6, y(tick) + 4, 'end', tick.toLocaleString('en-US'))),
    text((LEFT + RIGHT) / 2, BOTTOM + 34, 'middle', 'Recall'),
    text(-(TOP + BOTTOM) / 2, 12, 'middle', unit, ' transform="rotate(-90)"'),
    ...drawn,
    '</svg>\n',
  ].join('\n');
}
