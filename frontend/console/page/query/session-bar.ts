import { currentDatabaseText } from '../../../catalogs/names.ts';
import type { Session } from '../../../result.ts';
import { catalogEvents, catalogs, databases } from '../data/catalog.ts';
import { fill, h } from '../ui/dom.ts';
import { icon } from '../ui/icons.ts';
import { chip, iconButton } from '../ui/widgets.ts';

/** Holds and shows what USE and SET have chosen, which the server does not keep. */
export class SessionBar {
  readonly element = h('div', { class: 'session' });
  #session: Session = { database: 'default', settings: {} };
  #databases: readonly string[] = [];

  constructor() {
    catalogEvents.addEventListener('change', () => this.#listDatabases());
    this.#draw();
    this.#listDatabases();
  }

  get session(): Session {
    return this.#session;
  }

  change({ database = this.#session.database, settings = this.#session.settings }: Partial<Session>): void {
    this.#session = { database, settings };
    this.#draw();
  }

  /** The catalog tree reports what cannot be listed. */
  async #listDatabases(): Promise<void> {
    const within = async (catalog: string): Promise<string[]> =>
      (await databases(catalog).catch(() => [])).map((database) => currentDatabaseText({ catalog, database }));
    this.#databases = (await Promise.all((await catalogs().catch(() => [])).map(within))).flat();
    this.#draw();
  }

  #draw(): void {
    const { database, settings } = this.#session;
    const options = [...new Set([...this.#databases, database])].map((name) =>
      h('option', { value: name, selected: name === database }, name),
    );
    const onchange = (): void => {
      this.#session = { database: select.value, settings };
    };
    const select = h('select', { 'aria-label': 'Database', onchange }, options);
    const setting = ([name, value]: [string, unknown]): HTMLElement => {
      const { [name]: _, ...others } = settings;
      return chip([
        `${name} = ${value}`,
        iconButton('close', `Reset ${name}`, () => this.change({ settings: others })),
      ]);
    };
    fill(this.element, Object.entries(settings).map(setting), h('label', {}, icon('database'), select));
  }
}
