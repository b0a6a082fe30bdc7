import { svg } from './dom.ts';

/** Strokes on a 16 by 16 grid. */
const PATHS = {
  alert: 'M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01',
  catalog: 'M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3',
  check: 'M3 8.5l3.5 3.5L13 4.5',
  chevron: 'M6 4l4 4-4 4',
  close: 'M4 4l8 8M12 4l-8 8',
  cluster: 'M2.5 2.5h11V7h-11zM2.5 9h11v4.5h-11zM5 4.75h.01M5 11.25h.01',
  column: 'M3.5 5h9M3.5 8h9M3.5 11h5.5',
  copy: 'M5.5 5.5h8v8h-8zM3 10.5h-.5v-8h8V3',
  database: 'M3 4c0-2.6 10-2.6 10 0S3 6.6 3 4v8c0 2.6 10 2.6 10 0V4M3 8c0 2.6 10 2.6 10 0',
  download: 'M8 2.5v8M4.5 7.5 8 11l3.5-3.5M3 13.5h10',
  key: 'M7.5 8.5 13 3M11 5l2 2M8 10.75a2.75 2.75 0 1 1-5.5 0 2.75 2.75 0 0 1 5.5 0',
  leave: 'M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3',
  plan: 'M2.5 3.5h6M5.5 8h8M4 12.5h5',
  query: 'M3 4.5 6.5 8 3 11.5M8.5 12H13',
  refresh: 'M13 8a5 5 0 1 1-1.6-3.7L13 6M13 2.5V6H9.5',
  run: 'M4.5 3l8 5-8 5z',
  similar: 'M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.3 10.3 14 14M5.5 6.2v.01M8.4 6v.01M7 8.5v.01',
  star: 'M8 2l1.6 4.4L14 8l-4.4 1.6L8 14 6.4 9.6 2 8l4.4-1.6z',
  stop: 'M4 4h8v8H4z',
  table: 'M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13',
  theme: 'M13.5 8a5.5 5.5 0 1 1-11 0 5.5 5.5 0 0 1 11 0M8 2.5v11M9.5 3v10M11 3.7v8.6',
  vector: 'M3 13 13 3M7 3h6v6',
} as const;

export type IconName = keyof typeof PATHS;

export function icon(name: IconName): SVGElement {
  return svg(
    'svg',
    { class: `icon icon-${name}`, viewBox: '0 0 16 16', 'aria-hidden': true },
    svg('path', { d: PATHS[name] }),
  );
}
