import { type Column, layoutOf, listColumn, nullColumn, structColumn } from '../../core/columns/column.ts';
import { takeColumn } from '../../core/columns/select.ts';
import { bufferOf } from '../formats/bytes.ts';
import type { Levels } from './page.ts';
import { branchesOf, type Leaf, type ListShape, type Shape } from './shape.ts';

/** How many of a page's entries have a stored value. */
export function countValues({ count, definition }: Levels, leaf: Leaf): number {
  const search = bufferOf(definition);
  let values = count;
  for (let level = 0; level < leaf.definedLevel; level++) {
    for (
      let at = search.indexOf(level);
      at >= 0;
      at = definition[at + 1] === level ? at + 1 : search.indexOf(level, at + 1)
    )
      values--;
  }
  return values;
}

/** Rebuilds the rows of one branch from its levels and the values that are not NULL. */
export function assemble(branch: Shape, levels: Levels, values: Column): Column {
  if (branch.kind === 'leaf')
    return values.length === levels.count ? values : spread(values, nullsAt(branch, levels, null));
  const simple =
    branch.kind === 'list' && branch.item.kind === 'leaf' && rowsOfFullLists(branch, levels, values.length);
  if (simple) return listColumn(branch.type, simple.offsets, values, simple.nulls);
  return assembleNode(branch, levels, levels.repetition.length > 0 ? rowStarts(levels) : null, values);
}

function rowStarts({ repetition }: Levels): Int32Array {
  const search = bufferOf(repetition);
  const starts: number[] = [];
  for (let at = search.indexOf(0); at >= 0; at = search.indexOf(0, at + 1)) starts.push(at);
  if (repetition.length > 0 && starts[0] !== 0) throw new Error('a page begins in the middle of a row');
  return Int32Array.from(starts);
}

export type ListRows = Readonly<{ offsets: Int32Array; nulls: Uint8Array | null }>;

/** The rows of a plain list, found with work per row instead of per element. Null if some element is NULL. */
export function rowsOfFullLists(list: ListShape, levels: Levels, valueCount: number): ListRows | null {
  const starts = rowStarts(levels);
  const offsets = new Int32Array(starts.length + 1);
  for (let row = 0; row < starts.length; row++) {
    const hasItems = levels.definition[starts[row]!]! > list.definedLevel;
    offsets[row + 1] = offsets[row]! + (hasItems ? (starts[row + 1] ?? levels.count) - starts[row]! : 0);
  }
  return offsets[starts.length] === valueCount ? { offsets, nulls: nullsAt(list, levels, starts) } : null;
}

/** `slots` are the level entries at which this node's values begin; null means every entry. */
function assembleNode(node: Shape, levels: Levels, slots: Int32Array | null, values: Column): Column {
  const nulls = nullsAt(node, levels, slots);
  const length = slots?.length ?? levels.count;
  if (node.kind === 'leaf') return spread(values, nulls);
  if (node.kind === 'struct')
    return structColumn(node.type, length, [assembleNode(node.fields[0]!, levels, slots, values)], nulls);
  const offsets = new Int32Array(length + 1);
  const items = new Int32Array(levels.count);
  let itemCount = 0;
  for (let slot = 0; slot < length; slot++) {
    for (let at = slots![slot]!, end = slots![slot + 1] ?? levels.count; at < end; at++) {
      if (levels.repetition[at]! <= node.repetition && levels.definition[at]! > node.definedLevel)
        items[itemCount++] = at;
    }
    offsets[slot + 1] = itemCount;
  }
  return listColumn(node.type, offsets, assembleNode(node.item, levels, items.subarray(0, itemCount), values), nulls);
}

function nullsAt({ definedLevel }: Shape, { count, definition }: Levels, slots: Int32Array | null): Uint8Array | null {
  if (definedLevel === 0) return null;
  const nulls = new Uint8Array(slots?.length ?? count);
  for (let slot = 0; slot < nulls.length; slot++)
    nulls[slot] = definition[slots ? slots[slot]! : slot]! < definedLevel ? 1 : 0;
  return nulls.includes(1) ? nulls : null;
}

/** Puts the values back between the NULLs that Parquet left out. */
function spread(values: Column, nulls: Uint8Array | null): Column {
  if (nulls === null) return values;
  if (values.length === 0) return nullColumn(values.type, nulls.length);
  const valuesBefore = new Int32Array(nulls.length + 1);
  for (let row = 0; row < nulls.length; row++) valuesBefore[row + 1] = valuesBefore[row]! + 1 - nulls[row]!;
  if (valuesBefore[nulls.length] !== values.length) throw new Error("a page's levels do not match its values");
  if (layoutOf(values.type) === 'bytes') {
    return { ...values, length: nulls.length, nulls, offsets: valuesBefore.map((before) => values.offsets[before]!) };
  }
  const sources = valuesBefore.subarray(0, nulls.length).map((before) => Math.min(before, values.length - 1));
  return { ...takeColumn(values, sources), nulls };
}

/** Joins the same rows of a shape's branches, whose offsets all start at 0, into one column. */
export function joinBranches(shape: Shape, branches: readonly Column[]): Column {
  const first = branches[0]!;
  if (branches.some((branch) => branch.length !== first.length))
    throw new Error("a nested column's parts differ in length");
  if (shape.kind === 'leaf') return first;
  const members = branches.map((branch) => branch.children[0]!);
  const children = shape.kind === 'list' ? [shape.item] : shape.fields;
  return {
    ...first,
    children: children.map((child) => joinBranches(child, members.splice(0, branchesOf(child).length))),
  };
}
