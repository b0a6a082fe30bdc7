/**
 * Whether some order of reads and commits explains all that clients saw. A record has a `request`, the times at which it was
 * `sent` and had `ended`, and its `reply`. One that `isUncertain` may have been done or not.
 */
export function isExplained(records, initial) {
  const dead = new Set();
  // `commits` holds the commits of requests that have read; `open`, those that are not over.
  const search = (state, open, commits, readAt) => {
    if (open.length === 0) return true;
    const key = JSON.stringify([state, open.map((record) => [record.sent, readAt.get(record)])]);
    if (dead.has(key)) return false;
    dead.add(key);
    const firstEnd = Math.min(...open.map((record) => record.ended));
    return open.some((record) => {
      if (record.sent > firstEnd) return false;
      const others = open.filter((each) => each !== record);
      if (commits.has(record)) {
        const next = commits.get(record)(state);
        return next && search(next, others, commits, readAt);
      }
      if (record.isUncertain && search(state, others, commits, readAt)) return true;
      const commit = record.request.read(state, record.reply);
      return commit && search(state, open, new Map(commits).set(record, commit), new Map(readAt).set(record, state));
    });
  };
  return search(initial, records, new Map(), new Map());
}
