import { foldedVector, isVector } from '../data/cells.ts';
import type { Result } from '../data/result.ts';
import { type Child, h, svg } from '../ui/dom.ts';
import { counted, sum, whole } from '../ui/format.ts';
import { copy, iconButton } from '../ui/widgets.ts';

const SHOWN_CHARACTERS = 20_000;

/** Every value of one row, unfolded. */
export function rowValues(result: Result, row: number): HTMLElement {
  const fields = result.columns.map(({ name, type }, column) => {
    const text = result.text(row, column);
    const copyButton = text !== null && iconButton('copy', `Copy ${name}`, () => copy(text));
    return [h('dt', {}, h('b', {}, name), h('small', {}, type), copyButton), h('dd', {}, value(text, type))];
  });
  return h('dl', { class: 'values' }, fields);
}

function value(text: string | null, type: string): Child {
  if (text === null) return h('span', { class: 'null' }, 'NULL');
  const rest = text.length - SHOWN_CHARACTERS;
  const shown = [
    text.slice(0, SHOWN_CHARACTERS),
    rest > 0 && h('small', {}, ` … copy it for the other ${whole(rest)} characters`),
  ];
  if (!isVector(type) || !foldedVector(text)) return shown;
  const elements = (JSON.parse(text) as unknown[]).map(Number);
  const norm = Math.sqrt(sum(elements, (element) => element ** 2));
  const summary = `${counted(elements.length, 'dimension')}, length ${Number(norm.toPrecision(4))}`;
  return [vectorPlot(elements), h('details', {}, h('summary', {}, summary), h('code', {}, shown))];
}

/** A stroke for each element, up or down from zero. */
function vectorPlot(elements: readonly number[]): SVGElement {
  const finite = elements.map((element) => (Number.isFinite(element) ? element : 0));
  const largest = finite.reduce((most, element) => Math.max(most, Math.abs(element)), 0) || 1;
  const d = finite.map((element, at) => `M${at + 0.5} 0V${(-element / largest).toFixed(3)}`).join('');
  const frame = { viewBox: `0 -1 ${elements.length} 2`, preserveAspectRatio: 'none' };
  return svg('svg', { class: 'vector-plot', 'aria-hidden': true, ...frame }, svg('path', { d }));
}
