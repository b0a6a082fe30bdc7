import { type Child, h, svg } from '../ui/dom.ts';
import { timeText } from '../ui/format.ts';
import { button, legend, table } from '../ui/widgets.ts';

/** A row of `sys.measure_recall`. */
export type RecallPoint = Readonly<{
  search: 'default' | 'index' | 'exact';
  ivf_nprobe: number | null;
  refine_factor: number | null;
  recall: number;
  median_ms: number;
  p99_ms: number;
}>;

type Axis = Readonly<{ place(value: number): number; ticks: readonly number[] }>;

const WIDTH = 640;
const HEIGHT = 360;
const PLOT = { left: 58, right: WIDTH - 24, top: 26, bottom: HEIGHT - 46 };
const LABEL = { characterWidth: 8, height: 11 };
const LEAST_SPREAD = 10;
const SERIES_COLOURS = 4;

export function recallView(points: readonly RecallPoint[], run: (sql: string) => void): HTMLElement {
  const factors = [...new Set(points.flatMap(({ refine_factor }) => refine_factor ?? []))];
  const series = factors.map((factor, at) => ({
    label: factor === 0 ? 'No re-ranking' : `Refine factor ${factor}`,
    colour: `var(--series-${1 + (at % SERIES_COLOURS)})`,
    points: points
      .filter(({ refine_factor }) => refine_factor === factor)
      .sort((a, b) => a.ivf_nprobe! - b.ivf_nprobe!),
  }));
  const x = latencyAxis(points.map(({ median_ms }) => median_ms));
  const y = recallAxis(points.map(({ recall }) => recall));
  const at = ({ median_ms, recall }: RecallPoint): [number, number] => [x.place(median_ms), y.place(recall)];
  const isClear = labelSpace();
  const marker = (point: RecallPoint, shape: Child, label: string, [dx, dy] = [-10, -6]): SVGElement =>
    svg(
      'g',
      { class: 'point', transform: `translate(${at(point)})` },
      svg('title', {}, `${nameOf(point)}: recall ${point.recall.toFixed(3)} in ${timeText(point.median_ms)}`),
      shape,
      isClear(at(point)[0] + dx, at(point)[1] + dy, label) && svg('text', { x: dx, y: dy }, label),
    );
  const curve = ({ colour, points: own }: (typeof series)[number]): SVGElement =>
    svg(
      'g',
      { style: { color: colour } },
      svg('polyline', { points: own.map(at).join(' ') }),
      own.map((point) => marker(point, svg('circle', { r: 4 }), String(point.ivf_nprobe))),
    );
  const landmarks = points
    .filter(({ search }) => search !== 'index')
    .map((point) => marker(point, svg('path', { class: 'landmark', d: 'M0-6 6 0 0 6-6 0z' }), nameOf(point), [0, 19]));
  const frame = {
    class: 'chart',
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    role: 'img',
    'aria-label': 'Recall against latency',
  };
  const caption = 'Numbers are lists probed. Higher and further left is better.';
  const chart = h(
    'figure',
    {},
    legend(series),
    svg('svg', frame, axes(x, y), series.map(curve), landmarks),
    h('figcaption', {}, caption),
  );
  return h('div', { class: 'recall' }, chart, pointTable(points, run));
}

/** Gives out room for labels, first come first served. A point that gets none still has its tooltip. */
function labelSpace(): (x: number, y: number, text: string) => boolean {
  const taken: { x: number; y: number; reach: number }[] = [];
  return (x, y, text) => {
    const reach = (text.length * LABEL.characterWidth) / 2;
    const isClear = taken.every(
      (other) => Math.abs(other.x - x) > other.reach + reach || Math.abs(other.y - y) > LABEL.height,
    );
    if (isClear) taken.push({ x, y, reach });
    return isClear;
  };
}

function nameOf({ search, ivf_nprobe, refine_factor }: RecallPoint): string {
  if (search !== 'index') return search === 'exact' ? 'Exact' : 'Default';
  return `nprobe ${ivf_nprobe}${refine_factor ? `, refine ${refine_factor}` : ''}`;
}

function pointTable(points: readonly RecallPoint[], run: (sql: string) => void): HTMLElement {
  const use = ({ search, ivf_nprobe, refine_factor }: RecallPoint): Child =>
    search === 'index' &&
    button('Use', () => run(`SET ivf_nprobe = ${ivf_nprobe}, refine_factor = ${refine_factor}`), {
      class: 'quiet',
      title: 'Search with these settings from now on',
    });
  return table(points, {
    Search: [nameOf],
    Recall: [({ recall }) => recall.toFixed(3), 'number'],
    Median: [({ median_ms }) => timeText(median_ms), 'number'],
    p99: [({ p99_ms }) => timeText(p99_ms), 'number'],
    '': [use],
  });
}

/** Logarithmic, since exact search may take a thousand times as long as the index. */
function latencyAxis(values: readonly number[]): Axis {
  const [fastest, slowest] = [Math.max(1e-3, Math.min(...values)), Math.max(1e-3, ...values)];
  // A narrow axis would make a trend of mere noise.
  const margin = Math.max(1.15, Math.sqrt((LEAST_SPREAD * fastest) / slowest));
  const [least, most] = [fastest / margin, slowest * margin];
  const spread = most / least;
  const steps = spread > 300 ? [1] : [1, 2, 5];
  const all = Array.from({ length: 10 }, (_, power) => steps.map((step) => Number(`${step}e${power - 3}`))).flat();
  return {
    place: (value) =>
      PLOT.left + ((PLOT.right - PLOT.left) * Math.log(Math.max(value, least) / least)) / Math.log(spread),
    ticks: all.filter((tick) => tick >= least && tick <= most),
  };
}

function recallAxis(values: readonly number[]): Axis {
  const gap = 1 - Math.min(...values);
  const step = [0.01, 0.02, 0.05, 0.1].find((each) => gap < 6 * each) ?? 0.2;
  const count = Math.min(Math.floor(gap / step) + 1, 1 / step);
  return {
    place: (value) => PLOT.top + ((PLOT.bottom - PLOT.top) * (1 - value)) / (count * step),
    ticks: Array.from({ length: count + 1 }, (_, at) => 1 - at * step),
  };
}

function axes(x: Axis, y: Axis): SVGElement {
  const { left, right, top, bottom } = PLOT;
  return svg(
    'g',
    { class: 'axes' },
    x.ticks.map((tick) => [
      svg('path', { d: `M${x.place(tick)} ${top}V${bottom}` }),
      svg('text', { x: x.place(tick), y: bottom + 17 }, tick),
    ]),
    y.ticks.map((tick) => [
      svg('path', { d: `M${left} ${y.place(tick)}H${right}` }),
      svg('text', { x: left - 20, y: y.place(tick) + 4 }, tick.toFixed(2)),
    ]),
    svg('text', { x: (left + right) / 2, y: HEIGHT - 6 }, 'Median latency in ms'),
    svg('text', { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }, 'Recall'),
  );
}
