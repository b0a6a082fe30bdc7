import { execFileSync } from 'node:child_process';
import { type Browser, chromium } from 'playwright-core';

/** Without these, Chromium calls its maker's servers on every start. */
const OFFLINE_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

/** Starts the `chromium` on PATH, headless. */
export function startBrowser(): Promise<Browser> {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  return chromium.launch({ executablePath, args: OFFLINE_FLAGS });
}
