import { afterEach, expect, test, vi } from 'vitest';
import { faultsOf, runHistory } from './history.testing.ts';
import { Store } from './store.testing.ts';

// The simulation is worth only as much as it can catch.

const [history, ledger, changes, succession, { Staging }] = await Promise.all([
  import('../../lake-writer/commit/history.ts'),
  import('../../lake-writer/commit/ledger.ts'),
  import('../../lake-writer/commit/changes.ts'),
  import('../../lake-writer/commit/succession.ts'),
  import('../../lake-writer/staging.ts'),
]);

const MOST_SEEDS = 400;

const BUGS = {
  'a commit overwrites its rival': () =>
    vi.spyOn(Store.prototype, 'putIfAbsent').mockImplementation(function (path, bytes) {
      this.putHint(path, bytes);
      return true;
    }),
  'an UPDATE does not notice that its rows have changed': () =>
    vi.spyOn(history, 'rowsChangedSince').mockResolvedValue(false),
  'racing upserts keep their sequence numbers': () =>
    vi.spyOn(changes, 'numberedAfter').mockImplementation(async (_staging, _latest, written) => written),
  'a writer trusts a name that expiry has freed': () => vi.spyOn(succession, 'requireSuccession').mockResolvedValue(),
  'a load that is sent again is applied again': () => vi.spyOn(ledger, 'findLoad').mockReturnValue(null),
  'a commit that may have happened has its files deleted': () => {
    const { during } = Staging;
    vi.spyOn(Staging, 'during').mockImplementation((storage, runner, table, work) =>
      during(storage, runner, table, (staging) =>
        work(staging).catch((error) => {
          staging.propose(null);
          throw error;
        }),
      ),
    );
  },
};

afterEach(() => vi.restoreAllMocks());

test.each(Object.keys(BUGS))('it is caught if %s', { timeout: 600_000 }, async (bug) => {
  BUGS[bug]();
  let seed = 1;
  while (seed <= MOST_SEEDS && !(await runHistory(seed, faultsOf(seed))).problem) seed++;
  expect(seed).toBeLessThanOrEqual(MOST_SEEDS);
});
