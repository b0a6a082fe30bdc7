import { GrebeError } from '../../../../core/errors.ts';
import { type Child, fill, h } from './dom.ts';
import { percent, whole } from './format.ts';
import { type IconName, icon } from './icons.ts';

/** How this keyboard labels the key that CodeMirror calls Mod. */
export const MOD = /Mac|iP/.test(navigator.platform) ? '⌘' : 'Ctrl';

type ButtonLook = Readonly<{ icon?: IconName; class?: 'primary' | 'quiet' | 'danger'; title?: string }>;

export function button(label: string, onclick: () => void, look: ButtonLook = {}): HTMLButtonElement {
  const attributes = { type: 'button', class: `button ${look.class ?? ''}`, title: look.title, onclick };
  return h('button', attributes, look.icon && icon(look.icon), label);
}

export function iconButton(name: IconName, label: string, onclick: () => void): HTMLButtonElement {
  return h('button', { type: 'button', class: 'icon-button', title: label, 'aria-label': label, onclick }, icon(name));
}

export function chip(text: Child, tone: 'plain' | 'good' | 'warn' | 'bad' = 'plain'): HTMLElement {
  return h('span', { class: `chip ${tone}` }, text);
}

export function note(...text: Child[]): HTMLElement {
  return h('p', { class: 'note' }, text);
}

export function errorBox(thrown: unknown): HTMLElement {
  const { code, message } = GrebeError.from(thrown);
  return h(
    'div',
    { class: 'error', role: 'alert' },
    icon('alert'),
    h('div', {}, h('b', {}, code), h('p', {}, message)),
  );
}

/** A placeholder that is replaced by the content, or by why there is none. */
export function later(content: Promise<Child>, meanwhile = 'Loading…'): HTMLElement {
  const place = h('div', {}, note(meanwhile));
  content.catch(errorBox).then((ready) => fill(place, ready));
  return place;
}

export function card(title: Child, ...content: Child[]): HTMLElement {
  return h('section', { class: 'card' }, h('h2', {}, title), content);
}

export function figures(values: Readonly<Record<string, Child>>): HTMLElement {
  const items = Object.entries(values).map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value)));
  return h('dl', { class: 'figures' }, items);
}

export type Segment = Readonly<{ amount: number; colour: string; title?: string }>;

/** Segments side by side on a track that stands for `total`. */
export function bar(segments: readonly Segment[], total: number): HTMLElement {
  const parts = segments
    .filter(({ amount }) => amount > 0)
    .map(({ amount, colour, title }) =>
      h('i', { title, style: { width: `${(100 * amount) / total}%`, background: colour } }),
    );
  return h('div', { class: 'bar' }, parts);
}

export function meter(part: number, of: number): HTMLElement {
  return h(
    'div',
    { class: 'meter', title: `${whole(part)} of ${whole(of)}` },
    bar([{ amount: part, colour: 'var(--good)' }], of),
    h('span', {}, percent(part, of)),
  );
}

export function legend(entries: readonly Readonly<{ colour: string; label: Child }>[]): HTMLElement {
  const items = entries.map(({ colour, label }) => h('li', {}, h('i', { style: { background: colour } }), label));
  return h('ul', { class: 'legend' }, items);
}

/** By heading: a cell's content, and a class for the whole column. */
export type Columns<Row> = Readonly<
  Record<string, readonly [cell: (row: Row) => Child, look?: 'number' | 'wide' | 'code' | 'chips']>
>;

export function table<Row>(rows: readonly Row[], columns: Columns<Row>): HTMLElement {
  const headings = Object.entries(columns).map(([name, [, look]]) => h('th', { class: look }, name));
  const line = (row: Row): HTMLElement =>
    h(
      'tr',
      {},
      Object.values(columns).map(([cell, look]) => h('td', { class: look }, cell(row))),
    );
  return h(
    'div',
    { class: 'table' },
    h('table', {}, h('thead', {}, h('tr', {}, headings)), h('tbody', {}, rows.map(line))),
  );
}

/** A row of tabs and the panel that they switch. Each panel is made when it is first shown. */
export function tabs(
  panels: Readonly<Record<string, () => HTMLElement>>,
): Readonly<Record<'list' | 'panel', HTMLElement>> {
  const names = Object.keys(panels);
  const made: HTMLElement[] = [];
  const panel = h('div', { class: 'tab-panel', role: 'tabpanel' });
  const select = (chosen: number): void => {
    for (const [at, tab] of buttons.entries()) {
      tab.ariaSelected = String(at === chosen);
      tab.tabIndex = at === chosen ? 0 : -1;
    }
    made[chosen] ??= panels[names[chosen]!]!();
    fill(panel, made[chosen]);
  };
  const buttons = names.map((name, at) => {
    const onkeydown = ({ key }: KeyboardEvent): void => {
      const next = buttons[at + Number(key === 'ArrowRight') - Number(key === 'ArrowLeft')];
      next?.focus();
    };
    return h(
      'button',
      { type: 'button', role: 'tab', onfocus: () => select(at), onclick: () => select(at), onkeydown },
      name,
    );
  });
  select(0);
  return { list: h('div', { class: 'tabs', role: 'tablist' }, buttons), panel };
}

export function toast(text: string): void {
  const element = h('div', { class: 'toast', role: 'status', onanimationend: () => element.remove() }, text);
  document.body.append(element);
}

export async function copy(text: string): Promise<void> {
  // Browsers keep the clipboard from pages that come over plain HTTP from another machine.
  const isCopied = await navigator.clipboard?.writeText(text).then(
    () => true,
    () => false,
  );
  toast(isCopied ? 'Copied' : 'The browser does not allow copying here. Select the text instead.');
}
