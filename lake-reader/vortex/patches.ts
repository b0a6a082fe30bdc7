import { firstWhere } from '../../core/binary-search.ts';
import type { Message } from './protobuf.ts';
import type { ArrayNode } from './segment.ts';
import { type Items, integerType, type ValueType } from './values.ts';

const PATCHES = { count: 1, offset: 2, rowType: 3, chunkOffsetType: 5 } as const;

/** Ascending positions, less the offset that slicing the array left in them. */
export async function heldPositions(
  node: ArrayNode,
  child: number,
  typeCode: number,
  count: number,
  offset: number,
): Promise<Int32Array> {
  const positions = new Int32Array((await node.held(child, integerType(typeCode), count)).items);
  for (let at = 0; at < count; at++) {
    positions[at]! -= offset;
    if (at > 0 && positions[at]! < positions[at - 1]!) throw new Error('the positions in an array do not ascend');
  }
  return positions;
}

/** The rows that have exceptional values, from the node's child at `position`. */
export function patchedRows(node: ArrayNode, patches: Message, position: number): Promise<Int32Array> {
  const [count, offset] = [patches.number(PATCHES.count), patches.number(PATCHES.offset)];
  return heldPositions(node, position, patches.number(PATCHES.rowType), count, offset);
}

export function firstAtOrAfter(rows: Int32Array, row: number): number {
  return firstWhere(0, rows.length, (at) => rows[at]! >= row);
}

export type Patches = Readonly<{
  /** How many of the node's children they take. */
  childCount: number;
  /** Puts the exceptions into decoded items, of which the first is row `start`, above their lowest `keptBits`. */
  apply(items: Items, start: number, keptBits?: number): void;
}>;

/** The exceptions that the node's metadata has under `tag`, if any: their rows at child `position`, then their values. */
export async function openPatches(node: ArrayNode, tag: number, position: number, type: ValueType): Promise<Patches> {
  if (!node.metadata().has(tag)) return { childCount: 0, apply: () => {} };
  const patches = node.metadata().message(tag);
  const [rows, { items: values }] = await Promise.all([
    patchedRows(node, patches, position),
    node.held(position + 1, type, patches.number(PATCHES.count)),
  ]);
  return {
    childCount: patches.has(PATCHES.chunkOffsetType) ? 3 : 2,
    apply(items, start, keptBits = 0) {
      const kept = 2 ** keptBits - 1;
      const end = firstAtOrAfter(rows, start + items.length);
      for (let at = firstAtOrAfter(rows, start); at < end; at++) {
        const place = rows[at]! - start;
        items[place] = (items[place]! & kept) | (values[at]! << keptBits);
      }
    },
  };
}
