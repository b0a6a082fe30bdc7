import { hash } from 'node:crypto';

/** 48 bits of a name's hash. */
export function identityOf(name: string): number {
  return hash('sha1', name, 'buffer').readUIntLE(0, 6);
}

/** How much a bucket likes a backend. It depends on their names alone. */
function affinity(bucket: number, backend: number): number {
  let mixed = Math.imul(bucket ^ backend, 0x9e3779b1) ^ (bucket / 2 ** 32) ^ Math.imul(backend / 2 ** 16, 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 16), 0x7feb352d);
  mixed = Math.imul(mixed ^ (mixed >>> 15), 0x846ca68b);
  return (mixed ^ (mixed >>> 16)) >>> 0;
}

/**
 * Gives each bucket an owner, as a position in `backends`, by rendezvous hashing with loads that differ by one at most.
 * The bound alone would make a change of the cluster push buckets between backends that stay. So a bucket keeps its
 * `previous` owner, unless that has gone or must give up part of its share to a newcomer.
 */
export function place(
  buckets: readonly number[],
  backends: readonly string[],
  previous: ReadonlyMap<number, string> = new Map(),
): number[] {
  const identities = backends.map(identityOf);
  const positions = new Map(backends.map((name, at) => [name, at]));
  const owners = buckets.map((bucket) => positions.get(previous.get(bucket) ?? '') ?? -1);
  const shares = backends.map((): number[] => []);
  for (const [at, owner] of owners.entries()) shares[owner]?.push(at);
  const give = (at: number, owner: number): void => {
    owners[at] = owner;
    shares[owner]!.push(at);
  };
  const all = backends.map((_, at) => at);
  const liking = (at: number, backend: number): number => affinity(buckets[at]!, identities[backend]!);

  const [evenShare, larger] = [Math.floor(buckets.length / backends.length), buckets.length % backends.length];
  for (let at = 0; at < buckets.length; at++) {
    if (owners[at]! >= 0) continue;
    const bound = evenShare + Number(shares.filter((share) => share.length > evenShare).length < larger);
    give(
      at,
      best(all, (backend) => (shares[backend]!.length < bound ? liking(at, backend) : -1)),
    );
  }
  for (;;) {
    const taker = best(all, (backend) => -shares[backend]!.length);
    const most = shares[best(all, (backend) => shares[backend]!.length)]!.length;
    if (most - shares[taker]!.length < 2) return owners;
    const offered = shares.flatMap((share) => (share.length === most ? share : []));
    const moved = best(offered, (at) => liking(at, taker) - liking(at, owners[at]!));
    const share = shares[owners[moved]!]!;
    share.splice(share.indexOf(moved), 1);
    give(moved, taker);
  }
}

function best(candidates: readonly number[], score: (candidate: number) => number): number {
  let [winner, highest] = [candidates[0]!, Number.NEGATIVE_INFINITY];
  for (const candidate of candidates) {
    const points = score(candidate);
    if (points > highest) [winner, highest] = [candidate, points];
  }
  return winner;
}
