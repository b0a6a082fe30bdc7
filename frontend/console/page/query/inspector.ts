import { foldedVector, isVector, longBytes } from '../data/cells.ts';
import type { Result } from '../data/result.ts';
import { type Child, h, svg } from '../ui/dom.ts';
import { bytesText, counted, sum } from '../ui/format.ts';
import { chip, copy, iconButton } from '../ui/widgets.ts';
import { saveBytes } from './download.ts';

const SHOWN_BYTES = 20_000;

/** Every value of one row, unfolded. */
export function rowValues(result: Result, row: number): HTMLElement {
  const fields = result.columns.map(({ name, type }, column) => {
    const copyButton = iconButton('copy', `Copy ${name}`, () => copy(result.text(row, column) ?? ''));
    const saveButton =
      type === 'BYTES' &&
      iconButton('download', `Save ${name}`, () => saveBytes(result.text(row, column) ?? '', 'value.bin'));
    return [
      h('dt', {}, h('b', {}, name), h('small', {}, type), saveButton, copyButton),
      h('dd', {}, value(result, row, column)),
    ];
  });
  return h('dl', { class: 'values' }, fields);
}

function value(result: Result, row: number, column: number): Child {
  const text = result.excerpt(row, column, SHOWN_BYTES);
  if (text === null) return h('span', { class: 'null' }, 'NULL');
  const bytes = longBytes(result, row, column);
  if (bytes) return chip(bytesText(bytes));
  if (!isVector(result.columns[column]!.type) || !foldedVector(text)) return text;
  const elements = (JSON.parse(result.json(row, column)) as unknown[]).map(Number);
  const norm = Math.sqrt(sum(elements, (element) => element ** 2));
  const summary = `${counted(elements.length, 'dimension')}, length ${Number(norm.toPrecision(4))}`;
  return [vectorPlot(elements), h('details', {}, h('summary', {}, summary), h('code', {}, text))];
}

/** A stroke for each element, up or down from zero. */
function vectorPlot(elements: readonly number[]): SVGElement {
  const finite = elements.map((element) => (Number.isFinite(element) ? element : 0));
  const largest = finite.reduce((most, element) => Math.max(most, Math.abs(element)), 0) || 1;
  const d = finite.map((element, at) => `M${at + 0.5} 0V${(-element / largest).toFixed(3)}`).join('');
  const frame = { viewBox: `0 -1 ${elements.length} 2`, preserveAspectRatio: 'none' };
  return svg('svg', { class: 'vector-plot', 'aria-hidden': true, ...frame }, svg('path', { d }));
}
