import { MiB } from '../../../../core/limits.ts';
import { columns } from '../data/catalog.ts';
import type { Ending, Result } from '../data/result.ts';
import type { Request } from '../data/server.ts';
import { isRepeatable } from '../data/statement.ts';
import { type RecallPoint, recallView } from '../table/recall-curve.ts';
import { type Child, fill, h } from '../ui/dom.ts';
import { bytesText, counted, timeText } from '../ui/format.ts';
import { icon } from '../ui/icons.ts';
import { button, chip, errorBox, note, tabs, toast } from '../ui/widgets.ts';
import { FORMATS, type Format } from './download.ts';
import { planView } from './plan-view.ts';
import { RowsView } from './rows-view.ts';
import { type SimilarSearch, similarSearches } from './similar.ts';

export type OutputActions = Readonly<{
  run(sql: string): void;
  download(request: Request, format: Format): void;
  currentDatabase(): string;
}>;

/** The pane under the editor: a line of status, and what the last statement gave. */
export class Output {
  readonly #status = h('div', { class: 'status', role: 'status' });
  readonly #tools = h('div', { class: 'tools' });
  readonly #body = h('div', { class: 'output-body' });
  readonly element = h(
    'section',
    { class: 'output', 'aria-label': 'Output' },
    h('header', {}, this.#status, this.#tools),
    this.#body,
  );
  readonly #actions: OutputActions;
  #shown: Readonly<{ result: Result; rows: RowsView }> | null = null;

  constructor(actions: OutputActions) {
    this.#actions = actions;
  }

  show(status: Child, body: Child, tools?: Child): void {
    this.#shown = null;
    this.#present(status, body, tools);
  }

  #present(status: Child, body: Child, tools?: Child): void {
    fill(this.#status, status);
    fill(this.#tools, tools);
    // Putting the grid back would lose its scroll position and the focus.
    if (this.#body.firstChild !== body) fill(this.#body, body);
  }

  focus(): void {
    this.#body.querySelector<HTMLElement>('.grid, button')?.focus();
  }

  progress(result: Result, milliseconds: number): void {
    const soFar = result.rowCount > 0 && `${counted(result.rowCount, 'row')} so far`;
    const status = [h('i', { class: 'spinner' }), h('b', {}, 'Running'), soFar, h('span', {}, timeText(milliseconds))];
    this.#present(status, result.rowCount > 0 && this.#rows(result, false).element);
  }

  failure(error: unknown): void {
    this.show(h('b', {}, 'Failed'), errorBox(error));
  }

  /** Without an `ending`, the rows are only the first ones. */
  result(request: Required<Request>, result: Result, ending: Ending | undefined): void {
    if (ending && result.columns.length === 0) {
      const { affectedRows } = ending.stats;
      const done = affectedRows === undefined ? 'Done' : `${counted(affectedRows, 'row')} affected`;
      this.show(
        [h('b', {}, done), facts(ending)],
        h('div', { class: 'done' }, icon('check'), note(ending.notice ?? done)),
      );
      return;
    }
    const rows = this.#rows(result, true);
    similarSearches(request, result, columns).then((searches) => rows.offer(searches));
    const canDownload = isRepeatable(request.sql);
    const downloads = FORMATS.map((format) =>
      button(format.label, () => this.#actions.download(request, format), {
        icon: 'download',
        class: 'quiet',
        title: `Download every row as ${format.label}`,
      }),
    );
    const drawing = this.#drawingOf(result);
    const status = [
      h('b', {}, drawing ? 'Done' : counted(result.rowCount, 'row')),
      result.hasMore && chip('These are only the first rows. A download has all.', 'warn'),
      ending && facts(ending),
    ];
    const views = drawing && tabs({ ...drawing, Rows: () => rows.element });
    this.#present(status, views?.panel ?? rows.element, [views?.list, canDownload && downloads]);
  }

  #rows(result: Result, isComplete: boolean): RowsView {
    const search = (similar: SimilarSearch, row: number): void => {
      const sql = similar.sqlFor(row, this.#actions.currentDatabase());
      if (sql) this.#actions.run(sql);
      else toast(`This row has no ${similar.column}.`);
    };
    if (this.#shown?.result !== result) this.#shown = { result, rows: new RowsView(result, search) };
    this.#shown.rows.grid.update(isComplete);
    return this.#shown.rows;
  }

  #drawingOf(result: Result): Record<string, () => HTMLElement> | undefined {
    const names = result.columns.map(({ name }) => name).join();
    if (result.rowCount === 0) return undefined;
    if (names === 'Explain String')
      return { Plan: () => planView(Array.from({ length: result.rowCount }, (_, row) => result.text(row, 0) ?? '')) };
    if (names.startsWith('search,ivf_nprobe,refine_factor,recall,median_ms'))
      return { Curve: () => recallView(result.records<RecallPoint>(), this.#actions.run) };
    return undefined;
  }
}

function facts({ stats }: Ending): Child {
  return [
    h('span', { title: 'On the server' }, timeText(stats.elapsedMs)),
    stats.search !== 'none' && chip(`${stats.search} search`, stats.search === 'index' ? 'good' : 'plain'),
    stats.materialization === 'three-phase' && chip('three-phase'),
    stats.snapshotId !== null && chip(`snapshot ${stats.snapshotId}`),
    stats.backends > 1 && chip(counted(stats.backends, 'backend')),
    stats.vectorBytesRead >= MiB && chip(`${bytesText(stats.vectorBytesRead)} of vectors read`),
  ];
}
