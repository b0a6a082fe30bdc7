import { Remembered } from '../data/storage.ts';
import { fill, h } from '../ui/dom.ts';
import { button, note } from '../ui/widgets.ts';

export type Run = Readonly<{ sql: string; atMillis: number; outcome: string; hasFailed: boolean }>;

const MOST_RUNS = 200;
/** Browsers store about five million characters for a site. */
const MOST_CHARACTERS = 1_000_000;
const SHOWN_CHARACTERS = 300;
const WHEN = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' });

/** The statements that one user has run in this browser, newest first. */
export class History {
  readonly #runs: Remembered<readonly Run[]>;
  readonly #choose: (sql: string) => void;
  readonly #filter = h('input', {
    type: 'search',
    placeholder: 'Search',
    'aria-label': 'Search the history',
    oninput: () => this.#draw(),
  });
  readonly #list = h('div', { class: 'history' });
  readonly element = h(
    'div',
    { class: 'side-panel' },
    h(
      'header',
      {},
      this.#filter,
      button('Clear', () => this.#keep([]), { class: 'quiet' }),
    ),
    this.#list,
  );

  constructor(user: string, choose: (sql: string) => void) {
    this.#runs = new Remembered<readonly Run[]>(user, 'history', []);
    this.#choose = choose;
    this.#draw();
  }

  add(run: Run): void {
    if (run.sql.length > MOST_CHARACTERS) return;
    let characters = 0;
    const fits = ({ sql }: Run): boolean => {
      characters += sql.length;
      return characters <= MOST_CHARACTERS;
    };
    this.#keep([run, ...this.#runs.get().filter(({ sql }) => sql !== run.sql)].slice(0, MOST_RUNS).filter(fits));
  }

  #keep(runs: readonly Run[]): void {
    this.#runs.set(runs);
    this.#draw();
  }

  #draw(): void {
    const wanted = this.#filter.value.toLowerCase();
    const entry = ({ sql, atMillis, outcome, hasFailed }: Run): HTMLElement =>
      h(
        'button',
        { type: 'button', onclick: () => this.#choose(sql) },
        h('code', {}, sql.slice(0, SHOWN_CHARACTERS)),
        h('small', {}, h('span', { class: hasFailed ? 'failed' : undefined }, outcome), WHEN.format(atMillis)),
      );
    const entries = this.#runs
      .get()
      .filter(({ sql }) => sql.toLowerCase().includes(wanted))
      .map(entry);
    fill(this.#list, entries.length > 0 ? entries : note(wanted ? 'Nothing matches.' : 'What you run is listed here.'));
  }
}
