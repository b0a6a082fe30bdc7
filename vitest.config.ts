import { defineConfig } from 'vitest/config';

const INTEROP = 'sql-tests/interop/**/*.test.ts';

export default defineConfig({
  test: {
    maxWorkers: '100%',
    projects: [
      {
        test: {
          name: 'unit',
          include: ['**/*.test.ts'],
          exclude: [INTEROP, 'node_modules', 'dist', '.cache'],
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'interop',
          include: [INTEROP],
          globalSetup: 'sql-tests/interop/global-setup.ts',
          testTimeout: 600_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
