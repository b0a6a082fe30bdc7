import type { Snapshot } from '../formats/snapshot.ts';

/** A snapshot id; a tag's name or else an id, as text; a tag alone; or the newest snapshot at a time. */
export type TableVersion = bigint | string | Readonly<{ tag: string }> | Readonly<{ timeMillis: number }>;

/** Equal for equal versions. Undefined is the newest. */
export function versionKey(version: TableVersion | undefined): string {
  return typeof version === 'object' ? JSON.stringify(version) : `${typeof version}${version}`;
}

export function describeVersion(version: TableVersion): string {
  if (typeof version === 'bigint') return `snapshot ${version}`;
  if (typeof version === 'string') return `tag '${version}'`;
  return 'tag' in version
    ? `tag '${version.tag}'`
    : `snapshot at or before ${new Date(version.timeMillis).toISOString()}`;
}

/** The last of the ascending `ids` that was committed by `timeMillis`. `read` gives null for one that has expired. */
export async function snapshotIdAt(
  ids: readonly number[],
  timeMillis: number,
  read: (id: number) => Promise<Snapshot | null>,
): Promise<number | undefined> {
  let [low, high] = [0, ids.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    const snapshot = await read(ids[middle]!);
    if (!snapshot || snapshot.timeMillis <= timeMillis) low = middle + 1;
    else high = middle;
  }
  return ids[low - 1];
}
