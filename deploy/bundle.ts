// Joins what `grebe sql --url` runs into the command's own file, since loading some fifty modules took longer than all
// the rest. `npm run build` runs this from the package's root. The other commands load their modules as before, so
// whatever is joined then exists twice, and must hold no state.

import { relative, resolve, sep } from 'node:path';
import { build, type Plugin } from 'esbuild';

const FOLDER = 'dist/deploy';
const COMMAND = `${FOLDER}/grebe.js`;
/** The lazy imports that are joined all the same. */
const JOINED = ['commands/sql.js', 'client/remote.js', 'shell/table.js'].map((path) => resolve(FOLDER, path));
/** `instanceof GrebeError` needs there to be one such class. */
const SHARED = resolve('dist/core/errors.js');

const boundaries: Plugin = {
  name: 'boundaries',
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, ({ path, resolveDir, kind }) => {
      const file = resolve(resolveDir, path);
      const staysApart = file === SHARED || (kind === 'dynamic-import' && !JOINED.includes(file));
      return staysApart ? { path: `./${relative(FOLDER, file).replaceAll(sep, '/')}`, external: true } : undefined;
    });
    // An import of a built-in or CommonJS module evaluates every one of its exports, which `require` does not.
    bundler.onResolve({ filter: /^(node:|commander$)/ }, ({ path, kind }) =>
      kind === 'import-statement' ? { path, namespace: 'required' } : { path, external: true },
    );
    bundler.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

await build({
  entryPoints: [COMMAND],
  outfile: COMMAND,
  allowOverwrite: true,
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
  banner: {
    js: "import { createRequire as requireFor } from 'node:module';\nconst require = requireFor(import.meta.url);",
  },
  plugins: [boundaries],
  logLevel: 'warning',
});
