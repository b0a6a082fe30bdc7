import { readFile } from 'node:fs/promises';
import type { Browser, Page } from 'playwright-core';

/** The console in a browser, worked as a person would. */
export class ConsolePage {
  readonly page: Page;
  /** Exceptions, breaches of the content policy, dialogs and requests to other servers. */
  readonly faults: string[] = [];
  #origin = '';

  private constructor(page: Page) {
    this.page = page;
    page.on('pageerror', (error) => this.faults.push(String(error.stack)));
    page.on('dialog', (dialog) => this.faults.push(dialog.message()));
    page.on(
      'console',
      (message) => /Content Security|Trusted/.test(message.text()) && this.faults.push(message.text()),
    );
    page.on('request', (request) => new URL(request.url()).origin !== this.#origin && this.faults.push(request.url()));
  }

  static async open(browser: Browser, url: URL): Promise<ConsolePage> {
    const ui = new ConsolePage(await browser.newPage({ viewport: { width: 1360, height: 900 } }));
    await ui.visit(url);
    await ui.page.locator('.examples').waitFor();
    return ui;
  }

  async visit(url: URL): Promise<void> {
    this.#origin = url.origin;
    await this.page.goto(url.href);
  }

  /** Replaces the editor's text. */
  async write(sql: string): Promise<void> {
    await this.page.getByRole('textbox', { name: 'SQL' }).press('Control+a');
    await this.page.keyboard.press('Delete');
    await this.page.keyboard.insertText(sql);
  }

  async run(sql: string): Promise<void> {
    await this.write(sql);
    await this.key('Control+Enter');
  }

  /** Presses a key, and waits for what it starts. */
  async key(name: string): Promise<void> {
    await this.page.keyboard.press(name);
    await this.idle();
  }

  press(button: string): Promise<void> {
    return this.page.getByRole('button', { name: button, exact: true }).click();
  }

  /** The file that a button downloads. */
  async saved(button: string): Promise<Buffer> {
    const [download] = await Promise.all([this.page.waitForEvent('download'), this.press(button)]);
    return readFile(await download.path());
  }

  idle(): Promise<void> {
    return this.page.locator('.workbench[aria-busy=false]').waitFor({ timeout: 120_000 });
  }

  status(): Promise<string> {
    return this.page.locator('.status').innerText();
  }

  async script(): Promise<string> {
    return (await this.page.locator('.cm-line').allTextContents()).join('\n');
  }

  /** The cells that are drawn under a heading. */
  async column(name: string): Promise<string[]> {
    const heading = this.page.getByRole('columnheader').filter({ has: this.page.getByText(name, { exact: true }) });
    const at = await heading.getAttribute('aria-colindex');
    return this.page.locator(`[role=gridcell][aria-colindex="${at}"]`).allTextContents();
  }
}
