export type Child = Node | string | number | false | null | undefined | readonly Child[];

type Listeners = { [Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => void };
/** `style` is set through the object model, since the content policy refuses the attribute. */
type Attributes = Listeners & { style?: Readonly<Record<string, string>>; [name: string]: unknown };

function nodesOf(child: Child): (Node | string)[] {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child === false || child === null || child === undefined) return [];
  return [child instanceof Node ? child : String(child)];
}

/** Strings become text nodes, so nothing from a table or a user is ever read as markup. */
export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...nodesOf(children));
}

function dress<E extends HTMLElement | SVGElement>(element: E, attributes: Attributes, children: Child[]): E {
  const { style = {}, ...others } = attributes;
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(others)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value as EventListener);
    else if (value !== undefined && (value !== false || name.startsWith('aria-')))
      element.setAttribute(name, String(value));
  }
  fill(element, children);
  return element;
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return dress(document.createElement(tag), attributes, children);
}

export function svg(tag: keyof SVGElementTagNameMap, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  return dress(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** Follows a drag that began with `start`, reporting how far the pointer has come. */
export function drag(start: PointerEvent, onMove: (right: number, down: number) => void): void {
  start.preventDefault();
  const dragging = new AbortController();
  const { signal } = dragging;
  addEventListener('pointermove', (now) => onMove(now.clientX - start.clientX, now.clientY - start.clientY), {
    signal,
  });
  for (const end of ['pointerup', 'pointercancel']) addEventListener(end, () => dragging.abort(), { signal });
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}
