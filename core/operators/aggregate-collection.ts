import { type Column, columnBytes, fixedColumn, listColumn, nullColumn } from '../columns/column.ts';
import { concatColumns, concatEach, takeColumn } from '../columns/select.ts';
import { rowsOfElements, sortedLists } from '../expressions/functions/array-transforms.ts';
import { composePositions } from '../expressions/kernel.ts';
import { type ArrayType, INT } from '../types.ts';
import type { AggregateState } from './aggregate-states.ts';

/** All the elements of each group's arrays. They are sorted, since the order of arrival depends on the cluster. */
export class Collection implements AggregateState {
  readonly #type: ArrayType;
  /** For each batch, its elements' groups and the elements. */
  readonly #held: Column[][] = [];
  #bytes = 0;

  constructor(type: ArrayType) {
    this.#type = type;
  }

  get bytes(): number {
    return this.#bytes;
  }

  add(groups: Int32Array, _groupCount: number, [column]: readonly Column[]): void {
    const lists = concatColumns([column!]);
    const held = [fixedColumn(INT, composePositions(groups, rowsOfElements(lists))), lists.children[0]!];
    this.#held.push(held);
    for (const part of held) this.#bytes += columnBytes(part);
  }

  finish(groupCount: number): Column {
    const offsets = new Int32Array(groupCount + 1);
    if (this.#held.length === 0) return listColumn(this.#type, offsets, nullColumn(this.#type.element, 0));
    const [owners, elements] = concatEach(this.#held);
    const groups = owners!.values as Int32Array;
    for (const group of groups) offsets[group + 1]!++;
    for (let group = 0; group < groupCount; group++) offsets[group + 1]! += offsets[group]!;
    const next = offsets.slice();
    const order = new Int32Array(groups.length);
    for (let at = 0; at < groups.length; at++) order[next[groups[at]!]!++] = at;
    return sortedLists(listColumn(this.#type, offsets, takeColumn(elements!, order)));
  }
}
