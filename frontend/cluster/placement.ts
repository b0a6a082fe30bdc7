import { hash } from 'node:crypto';

/**
 * Gives each bucket an owner, as a position in `backends`. A bucket prefers the backends in an order that depends on
 * their names alone, so a change of the cluster moves few buckets, and takes the first that is not yet at its even share.
 */
export function place(buckets: readonly string[], backends: readonly string[]): number[] {
  const share = Math.ceil(buckets.length / backends.length);
  const loads = backends.map(() => 0);
  return buckets.map((bucket) => {
    let owner = 0;
    let best = '';
    backends.forEach((backend, at) => {
      const preference = loads[at]! < share ? hash('sha1', `${backend} ${bucket}`) : '';
      if (preference > best) [owner, best] = [at, preference];
    });
    loads[owner]!++;
    return owner;
  });
}
