import { createHash } from 'node:crypto';
import type { ColumnSpec, Json, Row } from '../protocol.ts';

const CLUSTERS = 12;

/** from, from + step and so on, stopping before `to`. */
export function range(from: number, to: number, step = 1): number[] {
  return Array.from({ length: Math.ceil((to - from) / step) }, (_, i) => from + i * step);
}

/** In [-1, 1), and fixed by its arguments, so that editing one history leaves the others' data alone. */
function noise(...seed: readonly (number | string)[]): number {
  return createHash('sha256').update(seed.join()).digest().readInt32LE() / 2 ** 31;
}

/** Clustered, so that probing few lists means something, and of uneven length, so that the metrics disagree. */
export function vector(dimension: number, seed: number | string): number[] {
  const cluster = Math.floor(Math.abs(noise('cluster', seed)) * CLUSTERS);
  const length = 1 + noise('length', seed) / 2;
  return range(0, dimension).map((i) => {
    const element = length * (noise('centre', cluster, i) + 0.6 * noise(seed, i));
    // Two decimals keep the expectations short. Adding zero turns -0, which JSON loses, into 0.
    return Math.round(element * 100) / 100 + 0;
  });
}

export function itemColumns(dimension: number, idType = 'INT'): ColumnSpec[] {
  return [
    { name: 'id', type: idType },
    { name: 'label', type: 'INT' },
    { name: 'version', type: 'INT' },
    { name: 'embedding', type: `VECTOR<FLOAT, ${dimension}>` },
  ];
}

export type Embed = (n: number, version: number) => Json;

export function dense(dimension: number): Embed {
  return (n, version) => vector(dimension, `${n}/${version}`);
}

/** One vector in 23 is NULL, and one in 41 is the same vector, which makes ties. */
export function withNullsAndTies(dimension: number): Embed {
  return (n, version) => {
    if ((n + version) % 23 === 0) return null;
    return n % 41 === 0 ? vector(dimension, 'tie') : dense(dimension)(n, version);
  };
}

/** Also makes one vector in 37 all zeros, which has no direction. */
export function withZeros(dimension: number): Embed {
  return (n, version) => (n % 37 === 5 ? Array(dimension).fill(0) : withNullsAndTies(dimension)(n, version));
}

/** A maker of rows for `itemColumns`. A new version of a row has another label and another vector. */
export function items(
  embed: Embed,
  idOf: (n: number) => Json = (n) => n,
): (numbers: readonly number[], version: number) => Row[] {
  return (numbers, version) =>
    numbers.map((n) => [idOf(n), n % 31 === 7 ? null : Math.abs(n + version) % 10, version, embed(n, version)]);
}

/** Keys on both sides of BinaryRow's 7-byte inline limit. The last two sort differently in UTF-8 and UTF-16. */
export function stringKey(n: number): string {
  const prefixes = ['', 'k', 'Key ', 'a key longer than sixteen characters ', 'é', '\uff5e', '\u{1f986}'];
  return `${prefixes[n % prefixes.length]}${n}`;
}
