import { clamp, drag, h } from './dom.ts';

const KEY_STEP = 24;
const LEAST_SIZE = 90;

/** A handle that resizes the pane before it, by pointer or arrow keys. */
export function splitter(pane: HTMLElement, side: 'width' | 'height', label: string): HTMLElement {
  const size = (): number => pane.getBoundingClientRect()[side];
  const resize = (to: number): void => {
    pane.style[side] = `${clamp(to, LEAST_SIZE, pane.parentElement!.getBoundingClientRect()[side] - LEAST_SIZE)}px`;
  };
  return h('div', {
    class: `splitter ${side}`,
    role: 'separator',
    tabindex: 0,
    'aria-label': label,
    'aria-orientation': side === 'width' ? 'vertical' : 'horizontal',
    onpointerdown(event) {
      const from = size();
      drag(event, (right, down) => resize(from + (side === 'width' ? right : down)));
    },
    onkeydown({ key }) {
      if (key.startsWith('Arrow')) resize(size() + (/Down|Right/.test(key) ? KEY_STEP : -KEY_STEP));
    },
  });
}
