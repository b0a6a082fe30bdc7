import type { Page } from 'playwright-core';
import { Nodes } from '../nodes.ts';
import { machine, median, rounded } from './benchmarking.ts';
import { startBrowser } from './browser.ts';
import { ConsolePage } from './console-page.ts';

// Times the console's grid, beside what the same page takes to do no more than receive the reply.

const ROUNDS = 3;
const ROWS = 'FROM demo.words a, demo.words b WHERE a.id < 50';
const CASES = {
  'Top-10':
    'SELECT id, word FROM demo.words ORDER BY l2_distance(embedding, (SELECT embedding FROM demo.words WHERE id = 1)) LIMIT 10',
  '100,000 rows': `SELECT b.word, a.id * 2000 + b.id AS n, b.gloss ${ROWS}`,
  '100,000 rows with vectors': `SELECT b.word, a.id * 2000 + b.id AS n, b.gloss, b.embedding ${ROWS}`,
};

function timeReceiving(page: Page, sql: string): Promise<Record<string, number>> {
  return page.evaluate(async (body) => {
    const started = performance.now();
    const reader = (await fetch('v1/sql', { method: 'POST', body })).body!.getReader();
    let bytes = 0;
    for (let next = await reader.read(); !next.done; next = await reader.read()) bytes += next.value.length;
    return { replyMB: bytes / 1e6, receiveMs: performance.now() - started };
  }, JSON.stringify({ sql }));
}

/** Each time includes the layout that follows. A scroll is one notch of a wheel, and a jump redraws every cell. */
function timeGrid(page: Page): Promise<Record<string, number>> {
  return page.evaluate(async () => {
    const find = (selector: string): HTMLElement => document.querySelector(selector)!;
    const timed = async (work: () => unknown): Promise<number> => {
      const started = performance.now();
      await work();
      document.body.getBoundingClientRect();
      return performance.now() - started;
    };
    const until = (holds: () => unknown): Promise<void> =>
      new Promise((resolve) => {
        const observer = new MutationObserver(() => holds() && resolve(observer.disconnect()));
        observer.observe(document.body, { subtree: true, childList: true, attributeFilter: ['aria-busy'] });
      });
    const shown = timed(() => until(() => find('[role=gridcell]')));
    const ended = timed(() => until(() => find('.workbench').ariaBusy === 'false'));
    find('.toolbar .primary').click();
    const [firstRowsMs, allRowsMs] = await Promise.all([shown, ended]);
    const grid = find('.grid');
    const timeScrolling = async (pixels: number): Promise<number> => {
      const steps = 50;
      const step = (): void => {
        grid.scrollBy(0, pixels);
        grid.dispatchEvent(new Event('scroll'));
      };
      return (await timed(() => Array.from({ length: steps }, step))) / steps;
    };
    const [scrollMs, jumpMs] = [await timeScrolling(100), await timeScrolling(50_000)];
    const sortMs = await timed(() => find('[role=columnheader] b').click());
    return { firstRowsMs, allRowsMs, scrollMs, jumpMs, sortMs };
  });
}

const nodes = new Nodes('deploy/demo/warehouse');
const browser = await startBrowser();
try {
  const { url } = await nodes.start('serve');
  const table: Record<string, Record<string, number>> = {};
  for (const [name, sql] of Object.entries(CASES)) {
    const rounds: Record<string, number>[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const ui = await ConsolePage.open(browser, url);
      await ui.write(sql);
      rounds.push({ ...(await timeReceiving(ui.page, sql)), ...(await timeGrid(ui.page)) });
      await ui.page.close();
    }
    const figures = Object.keys(rounds[0]!).map((figure) => [
      figure,
      rounded(median(rounds.map((each) => each[figure]!)), 1),
    ]);
    table[name] = Object.fromEntries(figures);
  }
  console.log(machine(), `Chromium ${browser.version()}`);
  console.table(table);
} finally {
  await Promise.all([browser.close(), nodes.close()]);
}
