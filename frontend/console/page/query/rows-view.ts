import type { Result } from '../data/result.ts';
import { fill, h } from '../ui/dom.ts';
import { button, iconButton } from '../ui/widgets.ts';
import { Grid } from './grid.ts';
import { rowValues } from './inspector.ts';
import type { SimilarSearch } from './similar.ts';

/** The grid, and beside it the row that was opened. */
export class RowsView {
  readonly element: HTMLElement;
  readonly grid: Grid;
  readonly #result: Result;
  readonly #inspector = h('aside', { class: 'inspector', 'aria-label': 'Row', hidden: true });
  readonly #search: (search: SimilarSearch, row: number) => void;
  #searches: readonly SimilarSearch[] = [];

  constructor(result: Result, search: (search: SimilarSearch, row: number) => void) {
    this.#result = result;
    this.#search = search;
    this.grid = new Grid(result, {
      select: (row) => this.#inspector.hidden || this.#inspect(row),
      open: (row) => this.#inspect(row),
      findSimilar: (row, column) => {
        const chosen = this.#searches.find((each) => each.column === result.columns[column]!.name) ?? this.#searches[0];
        if (chosen) search(chosen, row);
      },
    });
    const onkeydown = (event: KeyboardEvent): void => {
      if (event.key !== 'Escape' || this.#inspector.hidden) return;
      event.preventDefault();
      this.#close();
    };
    this.element = h('div', { class: 'rows', onkeydown }, this.grid.element, this.#inspector);
  }

  offer(searches: readonly SimilarSearch[]): void {
    this.#searches = searches;
    if (searches.length > 0) this.grid.offerSimilar();
  }

  #inspect(row: number): void {
    const buttons = this.#searches.map((search, _, { length }) =>
      button(`Find similar${length > 1 ? ` by ${search.column}` : ''}`, () => this.#search(search, row), {
        icon: 'similar',
      }),
    );
    const header = h(
      'header',
      {},
      h('div', {}, buttons.length > 0 ? buttons : h('h2', {}, 'Row')),
      iconButton('close', 'Close the row', () => this.#close()),
    );
    fill(this.#inspector, header, rowValues(this.#result, row));
    this.#inspector.hidden = false;
  }

  #close(): void {
    this.#inspector.hidden = true;
    this.grid.element.focus();
  }
}
