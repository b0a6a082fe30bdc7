/** Rewrites the committed Vortex files: a few small ones that hold most encodings between them. */
import { copyFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type PeerVersion, runPeer } from './format-peers.ts';
import { REPOSITORY, withScratchFolder } from './setup.ts';

const VORTEX_FIXTURES = join(REPOSITORY, 'sql-tests', 'fixtures', 'vortex');
const KEPT: Readonly<Record<PeerVersion, string>> = {
  pinned: `extremes-some_null decimals-full fractions-null_items long_runs-some_null mostly_zero-null_items
    normal-most_null normal-all_null no_rows-full one_row-full`,
  newest: `half-null_items counting-full outliers-full outliers-most_null same-full same-some_null signs-some_null
    normal-all_null`,
};

rmSync(VORTEX_FIXTURES, { recursive: true, force: true });
mkdirSync(VORTEX_FIXTURES);
const expected: Record<string, unknown> = {};
for (const version of ['pinned', 'newest'] as const) {
  await withScratchFolder(async (folder) => {
    const written = await runPeer<Record<string, unknown>>(version, 'vortex_files.py', folder, '300', '12');
    for (const file of KEPT[version].split(/\s+/).map((name) => `${name}.vortex`)) {
      copyFileSync(join(folder, file), join(VORTEX_FIXTURES, `${version}-${file}`));
      expected[`${version}-${file}`] = written[file];
    }
    copyFileSync(join(folder, 'compact.vortex'), join(VORTEX_FIXTURES, 'compact.vortex'));
  });
}
writeFileSync(join(VORTEX_FIXTURES, 'expected.json'), `${JSON.stringify(expected, null, 2)}\n`);
