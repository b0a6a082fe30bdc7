import { isNumeric, isVector, longBytes, oneLine } from '../data/cells.ts';
import type { Result } from '../data/result.ts';
import { clamp } from '../ui/dom.ts';

export const LEAST_WIDTH = 56;
const MOST_WIDTH = 560;
const VECTOR_WIDTH = 312;
const SIZE_WIDTH = 70;
const PADDING = 28;
const SAMPLED_ROWS = 40;

/** Wide enough for the heading, and for rows sampled from the first to the last. */
export function columnWidths(result: Result): number[] {
  const ruler = document.createElement('canvas').getContext('2d')!;
  const style = getComputedStyle(document.body);
  const measure = (text: string, font: string, family: string): number => {
    ruler.font = `${font} ${style.getPropertyValue(family)}`;
    return ruler.measureText(text).width;
  };
  const count = Math.min(SAMPLED_ROWS, result.rowCount);
  const rows = Array.from({ length: count }, (_, at) => Math.round((at * (result.rowCount - 1)) / (count - 1 || 1)));
  return result.columns.map(({ name, type }, column) => {
    const cellWidth = (row: number): number =>
      longBytes(result, row, column)
        ? SIZE_WIDTH
        : measure(oneLine(result, row, column) ?? 'NULL', '13px', isNumeric(type) ? '--mono' : '--sans');
    const cells = isVector(type) ? [VECTOR_WIDTH - PADDING] : rows.map(cellWidth);
    const heading = [measure(`${name} ↑`, '600 13px', '--sans'), measure(type.slice(0, 24), '11px', '--mono')];
    return Math.ceil(clamp(Math.max(...heading, ...cells) + PADDING, LEAST_WIDTH, MOST_WIDTH));
  });
}
