import { Remembered } from './data/storage.ts';
import { iconButton } from './ui/widgets.ts';

/** Empty to follow the system. */
const chosen = new Remembered<'' | 'light' | 'dark'>('', 'theme', '');

export function applyTheme(): void {
  document.documentElement.style.colorScheme = chosen.get();
}

export function themeSwitch(): HTMLElement {
  return iconButton('theme', 'Switch between light and dark', () => {
    const isSystemDark = matchMedia('(prefers-color-scheme: dark)').matches;
    const opposite = isSystemDark ? 'light' : 'dark';
    chosen.set(chosen.get() === opposite ? '' : opposite);
    applyTheme();
  });
}
