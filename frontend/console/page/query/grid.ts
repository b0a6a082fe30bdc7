import { firstWhere } from '../../../../core/binary-search.ts';
import { foldedVector, isNumeric, isVector, longBytes, oneLine, sortedRows } from '../data/cells.ts';
import type { Result } from '../data/result.ts';
import { type Child, clamp, drag, fill, h } from '../ui/dom.ts';
import { bytesText, whole } from '../ui/format.ts';
import { icon } from '../ui/icons.ts';
import { chip, copy } from '../ui/widgets.ts';
import { columnWidths, LEAST_WIDTH } from './column-widths.ts';

/** Rows are numbered as in the result, however the grid is sorted. */
export type GridActions = Readonly<{
  select(row: number): void;
  open(row: number): void;
  findSimilar(row: number, column: number): void;
}>;

const ROW_HEIGHT = 28;
const HEADER_HEIGHT = 44;
const GUTTER_WIDTH = 88;
/** Drawn beyond each edge, to be there when a scroll outruns the next frame. */
const SPARE_ROWS = 6;
const ACTIVE_ID = 'active-cell';

/** Shows a result of any size by drawing only the cells in view. */
export class Grid {
  readonly element: HTMLElement;
  readonly #result: Result;
  readonly #actions: GridActions;
  readonly #header = h('div', { class: 'grid-header', role: 'row', 'aria-rowindex': 1 });
  readonly #body = h('div', { class: 'grid-body', role: 'rowgroup' });
  #widths: number[] = [];
  /** Where each column starts, and where the last ends. */
  #edges: number[] = [];
  #sort: Readonly<{ column: number; isDescending: boolean; rows: Uint32Array }> | null = null;
  #active = { line: 0, column: 0 };
  #drawn: Readonly<{ start: number; end: number; columns: string }> | null = null;
  #isComplete = false;
  #canFindSimilar = false;

  constructor(result: Result, actions: GridActions) {
    this.#result = result;
    this.#actions = actions;
    const style = { '--row': `${ROW_HEIGHT}px`, '--header': `${HEADER_HEIGHT}px`, '--gutter': `${GUTTER_WIDTH}px` };
    const aria = {
      role: 'grid',
      'aria-label': 'Result',
      'aria-activedescendant': ACTIVE_ID,
      'aria-colcount': result.columns.length,
    };
    this.element = h(
      'div',
      {
        class: 'grid',
        tabindex: 0,
        style,
        ...aria,
        onscroll: () => this.#follow(),
        onkeydown: (event) => this.#onKey(event),
      },
      this.#header,
      this.#body,
    );
    new ResizeObserver(() => this.#follow()).observe(this.element);
  }

  /** Takes in the rows that have arrived. */
  update(isComplete: boolean): void {
    this.#isComplete = isComplete;
    this.element.ariaRowCount = String(this.#result.rowCount + 1);
    this.#body.style.height = `${this.#result.rowCount * ROW_HEIGHT}px`;
    if (isComplete || this.#widths.length === 0) {
      this.#widths = columnWidths(this.#result);
      this.#layOut();
    } else this.#follow();
  }

  offerSimilar(): void {
    this.#canFindSimilar = true;
    this.#draw();
  }

  #layOut(): void {
    this.#edges = [GUTTER_WIDTH];
    for (const width of this.#widths) this.#edges.push(this.#edges.at(-1)! + width);
    this.element.style.setProperty('--width', `${this.#edges.at(-1)}px`);
    this.#draw();
  }

  #draw(): void {
    this.#drawn = null;
    this.#follow();
  }

  /** Draws what has come into view. Lines that were there already are left alone, which keeps scrolling smooth. */
  #follow(): void {
    const { scrollTop, scrollLeft, clientHeight, clientWidth } = this.element;
    const start = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.min(this.#result.rowCount, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS);
    const columnAt = (x: number): number => firstWhere(0, this.#widths.length, (at) => this.#edges[at + 1]! > x);
    const columns = range(columnAt(scrollLeft), Math.min(this.#widths.length, columnAt(scrollLeft + clientWidth) + 2));
    const lines = (from: number, to: number): HTMLElement[] => range(from, to).map((line) => this.#line(line, columns));
    const last = this.#drawn;
    this.#drawn = { start, end, columns: columns.join() };
    if (last?.columns !== this.#drawn.columns || start >= last.end || end <= last.start) {
      fill(
        this.#header,
        h('div', { class: 'gutter' }),
        columns.map((column) => this.#heading(column)),
      );
      fill(this.#body, lines(start, end));
      return;
    }
    for (let line = last.start; line < start; line++) this.#body.firstChild!.remove();
    for (let line = end; line < last.end; line++) this.#body.lastChild!.remove();
    this.#body.prepend(...lines(start, last.start));
    this.#body.append(...lines(last.end, end));
  }

  #place(column: number): Record<string, unknown> {
    return {
      class: `cell ${isNumeric(this.#result.columns[column]!.type) ? 'number' : ''}`,
      style: { left: `${this.#edges[column]}px`, width: `${this.#widths[column]}px` },
      'aria-colindex': column + 1,
    };
  }

  #heading(column: number): HTMLElement {
    const { name, type } = this.#result.columns[column]!;
    const order = this.#sort?.column !== column ? undefined : this.#sort.isDescending ? 'descending' : 'ascending';
    const resize = (event: PointerEvent): void => {
      const width = this.#widths[column]!;
      drag(event, (right) => {
        this.#widths[column] = Math.max(LEAST_WIDTH, width + right);
        this.#layOut();
      });
    };
    return h(
      'div',
      { ...this.#place(column), role: 'columnheader', 'aria-sort': order },
      h(
        'div',
        { title: `${name}\n${type}`, onclick: () => this.#sortBy(column) },
        h('b', {}, name),
        h('small', {}, type),
      ),
      h('i', { class: 'resizer', onpointerdown: resize }),
    );
  }

  #line(line: number, columns: readonly number[]): HTMLElement {
    const row = this.#rowAt(line);
    const isSelected = line === this.#active.line;
    const findSimilar = (): void => this.#actions.findSimilar(row, this.#active.column);
    const similar = {
      type: 'button',
      tabindex: -1,
      title: 'Find similar (S)',
      'aria-label': 'Find similar',
      onclick: findSimilar,
    };
    const cell = (column: number): HTMLElement => {
      const id = isSelected && column === this.#active.column ? ACTIVE_ID : undefined;
      const onclick = (): void => {
        this.#moveTo(line, column);
        this.#actions.open(row);
      };
      return h('div', { ...this.#place(column), role: 'gridcell', id, onclick }, this.#content(row, column));
    };
    return h(
      'div',
      {
        class: 'grid-row',
        role: 'row',
        'aria-rowindex': line + 2,
        'aria-selected': isSelected,
        style: { top: `${line * ROW_HEIGHT}px` },
      },
      h(
        'div',
        { class: 'gutter', role: 'rowheader' },
        this.#canFindSimilar && h('button', similar, icon('similar')),
        whole(line + 1),
      ),
      columns.map(cell),
    );
  }

  #content(row: number, column: number): Child {
    const text = oneLine(this.#result, row, column);
    if (text === null) return h('span', { class: 'null' }, 'NULL');
    const bytes = longBytes(this.#result, row, column);
    if (bytes) return chip(bytesText(bytes));
    const folded = isVector(this.#result.columns[column]!.type) && foldedVector(this.#result.json(row, column));
    return folded ? h('span', { class: 'vector' }, h('small', {}, folded.length), folded.text) : text;
  }

  #rowAt(line: number): number {
    return this.#sort?.rows[line] ?? line;
  }

  /** Ascending, then descending, then as the rows came. */
  #sortBy(column: number): void {
    if (!this.#isComplete || isVector(this.#result.columns[column]!.type)) return;
    const isAgain = this.#sort?.column === column;
    this.#sort =
      isAgain && this.#sort!.isDescending
        ? null
        : { column, isDescending: isAgain, rows: sortedRows(this.#result, column, isAgain) };
    this.#moveTo(0, column);
  }

  #moveTo(wantedLine: number, wantedColumn: number): void {
    if (this.#result.rowCount === 0) return;
    const line = clamp(wantedLine, 0, this.#result.rowCount - 1);
    const column = clamp(wantedColumn, 0, this.#widths.length - 1);
    this.#active = { line, column };
    const view = this.element;
    const top = line * ROW_HEIGHT;
    view.scrollTop = clamp(view.scrollTop, top + ROW_HEIGHT + HEADER_HEIGHT - view.clientHeight, top);
    const left = this.#edges[column]! - GUTTER_WIDTH;
    view.scrollLeft = clamp(view.scrollLeft, Math.min(left, this.#edges[column + 1]! - view.clientWidth), left);
    this.#draw();
    this.#actions.select(this.#rowAt(line));
  }

  #onKey(event: KeyboardEvent): void {
    if (this.#result.rowCount === 0 || event.altKey) return;
    const { line, column } = this.#active;
    const row = this.#rowAt(line);
    const page = Math.floor((this.element.clientHeight - HEADER_HEIGHT) / ROW_HEIGHT);
    const keys: Record<string, () => void> = {
      ArrowUp: () => this.#moveTo(line - 1, column),
      ArrowDown: () => this.#moveTo(line + 1, column),
      ArrowLeft: () => this.#moveTo(line, column - 1),
      ArrowRight: () => this.#moveTo(line, column + 1),
      PageUp: () => this.#moveTo(line - page, column),
      PageDown: () => this.#moveTo(line + page, column),
      Home: () => this.#moveTo(line, 0),
      End: () => this.#moveTo(line, Infinity),
      'Mod-Home': () => this.#moveTo(0, column),
      'Mod-End': () => this.#moveTo(Infinity, column),
      'Mod-c': () => copy(this.#result.text(row, column) ?? ''),
      Enter: () => this.#actions.open(row),
      o: () => this.#sortBy(column),
      s: () => this.#actions.findSimilar(row, column),
    };
    const action = keys[`${event.ctrlKey || event.metaKey ? 'Mod-' : ''}${event.key}`];
    if (!action) return;
    event.preventDefault();
    action();
  }
}

function range(start: number, end: number): number[] {
  return Array.from({ length: end - start }, (_, at) => start + at);
}
