import { copyFileSync, linkSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { MiB } from '../../core/limits.ts';

/** Copies a table on the same disk, sharing its large files. Those never change, unlike a hint or a manifest pointer. */
export function copyByLinks(source: string, target: string): void {
  mkdirSync(target, { recursive: true });
  for (const name of readdirSync(source)) {
    if (name.startsWith('.')) continue;
    const [from, to] = [join(source, name), join(target, name)];
    const status = statSync(from);
    if (status.isDirectory()) copyByLinks(from, to);
    else if (status.size >= MiB) linkSync(from, to);
    else copyFileSync(from, to);
  }
}
