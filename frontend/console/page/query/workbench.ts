import { GrebeError } from '../../../../core/errors.ts';
import type { ScriptStatement } from '../../../sql/split.ts';
import { refreshCatalog } from '../data/catalog.ts';
import { readResult } from '../data/read-result.ts';
import { Result } from '../data/result.ts';
import type { Request } from '../data/server.ts';
import { firstWord, isQuery } from '../data/statement.ts';
import { Remembered } from '../data/storage.ts';
import { sqlCompletion } from '../editor/completion.ts';
import { Editor } from '../editor/editor.ts';
import { h } from '../ui/dom.ts';
import { counted, timeText } from '../ui/format.ts';
import { splitter } from '../ui/splitter.ts';
import { button, MOD, note, toast } from '../ui/widgets.ts';
import { download, type Format } from './download.ts';
import { examplesView } from './examples.ts';
import type { History } from './history.ts';
import { Output } from './output.ts';
import { SessionBar } from './session-bar.ts';

const ANALYZE = 'EXPLAIN ANALYZE ';
/** A quicker statement replaces the last result without a flicker. */
const PROGRESS_MILLISECONDS = 150;
const CHANGES_CATALOG = /^(create|drop|alter|call)$/;

/** The editor with its output. It runs one thing at a time. */
export class Workbench {
  readonly element: HTMLElement;
  readonly editor: Editor;
  readonly #history: History;
  readonly #sessionBar = new SessionBar();
  readonly #output = new Output({
    run: (sql) => this.run(sql),
    download: (request, format) => this.#download(request, format),
    currentDatabase: () => this.database,
  });
  readonly #cancel = button('Cancel', () => this.#running?.abort(), { icon: 'stop', class: 'danger', title: 'Esc' });
  #running: AbortController | null = null;

  constructor(user: string, history: History) {
    this.#history = history;
    const draft = new Remembered(user, 'draft', '');
    const pane = h('div', { class: 'editor' });
    const complete = sqlCompletion(() => this.database);
    this.editor = new Editor(pane, { text: draft.get(), complete, onChange: (text) => draft.set(text) });
    this.#cancel.hidden = true;
    const toolbar = h(
      'header',
      { class: 'toolbar' },
      button('Run', () => this.#runAll(this.editor.chosen()), { icon: 'run', class: 'primary', title: `${MOD}+Enter` }),
      button('Explain', () => this.#explain(), { icon: 'plan', title: 'Run the query and draw its plan (Alt+Enter)' }),
      button('Examples', () => this.#showExamples(), { icon: 'star', class: 'quiet' }),
      this.#cancel,
      this.#sessionBar.element,
    );
    this.element = h(
      'div',
      { class: 'workbench' },
      toolbar,
      pane,
      splitter(pane, 'height', 'Editor height'),
      this.#output.element,
    );
    addEventListener('keydown', (event) => this.#onKey(event));
    this.#showExamples();
  }

  get database(): string {
    return this.#sessionBar.session.database;
  }

  /** Writes a statement into the editor, and runs it. */
  async run(sql: string): Promise<void> {
    const wasInOutput = this.#output.element.contains(document.activeElement);
    await this.#runAll([this.editor.reveal(sql)]);
    if (wasInOutput && document.activeElement === document.body) this.#output.focus();
  }

  #showExamples(): void {
    this.#output.show(
      null,
      examplesView((sql) => this.run(sql)),
    );
  }

  #explain(): void {
    const [statement] = this.editor.chosen();
    if (!statement) return;
    if (isQuery(statement.text)) this.#runAll([statement], ANALYZE);
    else if (firstWord(statement.text) === 'explain') this.#runAll([statement]);
    else toast('Only a query has a plan.');
  }

  async #exclusively(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
    if (this.#running) return toast('A statement is still running. Wait for it, or cancel it.');
    this.#running = new AbortController();
    this.#cancel.hidden = false;
    this.element.ariaBusy = 'true';
    try {
      await work(this.#running.signal);
    } finally {
      this.#running = null;
      this.#cancel.hidden = true;
      this.element.ariaBusy = 'false';
    }
  }

  #runAll(statements: readonly ScriptStatement[], prefix = ''): Promise<void> {
    return this.#exclusively(async (signal) => {
      this.editor.tidy();
      for (const statement of statements) if (!(await this.#runOne(statement, prefix, signal))) return;
    });
  }

  /** Whether it succeeded. */
  async #runOne(statement: ScriptStatement, prefix: string, signal: AbortSignal): Promise<boolean> {
    const request = { ...this.#sessionBar.session, sql: prefix + statement.text };
    const result = new Result();
    const atMillis = Date.now();
    const record = (outcome: string, hasFailed: boolean): void =>
      this.#history.add({ sql: request.sql, atMillis, outcome, hasFailed });
    const ticker = setInterval(() => this.#output.progress(result, Date.now() - atMillis), PROGRESS_MILLISECONDS);
    try {
      const ending = await readResult(request, result, signal);
      if (ending?.settings) this.#sessionBar.change(ending);
      if (CHANGES_CATALOG.test(firstWord(request.sql))) refreshCatalog();
      this.#output.result(request, result, ending);
      const size = result.columns.length > 0 ? counted(result.rowCount, 'row') : 'Done';
      record(`${size} · ${timeText(ending?.stats.elapsedMs ?? Date.now() - atMillis)}`, false);
      return true;
    } catch (thrown) {
      if (signal.aborted) {
        const advice = isQuery(request.sql)
          ? 'The query was stopped.'
          : 'The statement was stopped, unless it had already committed.';
        this.#output.show(h('b', {}, 'Cancelled'), h('div', { class: 'done' }, note(advice)));
      } else this.#output.failure(this.editor.markError(GrebeError.from(thrown), statement, prefix));
      record(signal.aborted ? 'Cancelled' : 'Failed', true);
      return false;
    } finally {
      clearInterval(ticker);
    }
  }

  #download(request: Request, format: Format): Promise<void> {
    return this.#exclusively((signal) =>
      download(request, format, signal).catch((error) =>
        toast(signal.aborted ? 'The download was cancelled.' : error.message),
      ),
    );
  }

  #onKey(event: KeyboardEvent): void {
    if (event.defaultPrevented || !this.element.checkVisibility()) return;
    const { key, shiftKey, altKey } = event;
    if (key === 'Enter' && (event.ctrlKey || event.metaKey))
      this.#runAll(shiftKey ? this.editor.all() : this.editor.chosen());
    else if (key === 'Enter' && altKey) this.#explain();
    else if (key === 'Escape') this.#running?.abort();
    else if (key === 'F6') (document.activeElement?.closest('.editor') ? this.#output : this.editor).focus();
    else return;
    event.preventDefault();
  }
}
