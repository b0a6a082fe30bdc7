import { messageOf } from '../../../../core/errors.ts';
import { type Child, fill, h } from './dom.ts';
import { type IconName, icon } from './icons.ts';
import { note } from './widgets.ts';

export type TreeNode = Readonly<{
  label: string;
  icon: IconName;
  detail?: string;
  /** A button at the end of the line. */
  tool?: () => Child;
  children?: () => Promise<TreeNode[]>;
  /** Whether it starts open. */
  isOpen?: boolean;
  /** Whether a filter looks inside it. */
  isSearched?: boolean;
  /** What Enter or a click does, if not to open or close it. */
  activate?: () => void;
}>;

type Line = Readonly<{ node: TreeNode; path: readonly string[]; key: string; isOpen: boolean }>;

const MOST_LINES = 1000;

/** A tree whose branches are fetched as they are opened, with the keys of the ARIA tree pattern. */
export class Tree {
  readonly element: HTMLElement;
  readonly #root: () => Promise<TreeNode[]>;
  readonly #toggled = new Map<string, boolean>();
  #lines: readonly Line[] = [];
  #current = '';
  #filter = '';
  #drawings = 0;

  constructor(label: string, root: () => Promise<TreeNode[]>) {
    this.#root = root;
    this.element = h('div', { class: 'tree', role: 'tree', 'aria-label': label });
    this.draw();
  }

  filter(text: string): void {
    this.#filter = text.trim().toLowerCase();
    this.draw();
  }

  async draw(): Promise<void> {
    const drawing = ++this.#drawings;
    const lines = await this.#linesOf(this.#root, [], this.#filter);
    if (drawing !== this.#drawings) return;
    this.#lines = lines.slice(0, MOST_LINES);
    if (!this.#lines.some(({ key }) => key === this.#current)) this.#current = lines[0]?.key ?? '';
    const hadFocus = this.element.contains(document.activeElement);
    const remark =
      lines.length === 0 ? 'Nothing matches.' : lines.length > MOST_LINES && 'There are more. Filter to find them.';
    fill(
      this.element,
      this.#lines.map((line, at) => this.#lineView(line, at)),
      remark && note(remark),
    );
    if (hadFocus) this.element.querySelector<HTMLElement>('[tabindex="0"]')?.focus();
  }

  async #linesOf(list: () => Promise<TreeNode[]>, above: readonly string[], filter: string): Promise<Line[]> {
    const nodes = await list().catch((error): TreeNode[] => [{ label: messageOf(error), icon: 'alert' }]);
    const branches = nodes.map(async (node) => {
      const path = [...above, node.label];
      const key = JSON.stringify(path);
      const matches = node.label.toLowerCase().includes(filter);
      if (!matches && !node.isSearched) return [];
      const isOpen = !matches || (this.#toggled.get(key) ?? node.isOpen ?? false);
      const below = isOpen && node.children ? await this.#linesOf(node.children, path, matches ? '' : filter) : [];
      return matches || below.length > 0 ? [{ node, path, key, isOpen }, ...below] : [];
    });
    return (await Promise.all(branches)).flat();
  }

  #lineView(line: Line, at: number): HTMLElement {
    const { node, path, key, isOpen } = line;
    const toggle = (event: Event): void => {
      event.stopPropagation();
      this.#toggle(line);
    };
    const onfocus = (): void => {
      this.element.querySelector('[tabindex="0"]')?.setAttribute('tabindex', '-1');
      this.#current = key;
      element.tabIndex = 0;
    };
    const aria = {
      role: 'treeitem',
      'aria-label': node.label,
      'aria-level': path.length,
      'aria-expanded': node.children && isOpen,
    };
    const events = {
      onfocus,
      onclick: () => this.#activate(line),
      onkeydown: (event: KeyboardEvent) => this.#onKey(event, at),
    };
    const element = h(
      'div',
      {
        ...aria,
        ...events,
        tabindex: key === this.#current ? 0 : -1,
        title: `${node.label} ${node.detail ?? ''}`,
        style: { '--depth': String(path.length - 1) },
      },
      h('span', { class: 'twisty', onclick: node.children && toggle }, node.children && icon('chevron')),
      icon(node.icon),
      h('span', { class: 'label' }, node.label),
      h('small', {}, node.detail),
      node.tool && h('span', { class: 'tool', onclick: (event) => event.stopPropagation() }, node.tool()),
    );
    return element;
  }

  #toggle({ key, isOpen }: Line): void {
    this.#toggled.set(key, !isOpen);
    this.draw();
  }

  #activate(line: Line): void {
    if (line.node.activate) line.node.activate();
    else this.#toggle(line);
  }

  #onKey(event: KeyboardEvent, at: number): void {
    if (event.target !== event.currentTarget || event.ctrlKey || event.metaKey || event.altKey) return;
    const line = this.#lines[at]!;
    const focus = (to: number): void => (this.element.children[to] as HTMLElement | undefined)?.focus();
    const parent = (): number =>
      this.#lines.findLastIndex(({ path }, each) => each < at && path.length < line.path.length);
    const keys: Record<string, () => void> = {
      ArrowDown: () => focus(at + 1),
      ArrowUp: () => focus(at - 1),
      ArrowRight: () => (line.node.children && !line.isOpen ? this.#toggle(line) : focus(at + 1)),
      ArrowLeft: () => (line.isOpen ? this.#toggle(line) : focus(parent())),
      Home: () => focus(0),
      End: () => focus(this.#lines.length - 1),
      Enter: () => this.#activate(line),
    };
    if (!keys[event.key]) return;
    event.preventDefault();
    keys[event.key]!();
  }
}
