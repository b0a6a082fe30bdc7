import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

// Bundles the page into dist/console. `npm run build` runs this from the package's root.

const SOURCES = 'frontend/console/page';
const OUTPUT = 'dist/console';

const { metafile } = await build({
  entryPoints: ['main.ts', 'index.html', 'icon.svg']
    .map((name) => join(SOURCES, name))
    .concat(`${SOURCES}/styles/main.css`),
  entryNames: '[name]',
  outdir: OUTPUT,
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  banner: { js: '/*! The licences of the packages in this file are in licences.txt, beside it. */' },
  metafile: true,
  logLevel: 'warning',
});

function credit(folder: string): string {
  const { name, version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  if (!licence) throw new Error(`${name} is bundled into the console, but has no licence file to ship with it`);
  return `${name} ${version}\n\n${readFileSync(join(folder, licence), 'utf8').trim()}`;
}

const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
);
const credits = ["Grebe's web console includes these packages.", ...[...packages].sort().map(credit)];
writeFileSync(join(OUTPUT, 'licences.txt'), `${credits.join(`\n\n${'-'.repeat(80)}\n`)}\n`);
