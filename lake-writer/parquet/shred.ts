import type { Column } from '../../core/columns/column.ts';
import { sliceColumn, takeColumn } from '../../core/columns/select.ts';
import { bitWidthOf, RleEncoder } from '../../lake-reader/parquet/rle.ts';
import { leafOf, type Shape } from '../../lake-reader/parquet/shape.ts';

/** The column once for each leaf, with one field of each struct, in the order of `branchesOf`. */
export function splitBranches(column: Column): Column[] {
  if (column.children.length === 0) return [column];
  return column.children.flatMap(splitBranches).map((child) => ({ ...column, children: [child] }));
}

/** Rows as a page stores them. */
export type ShreddedRows = Readonly<{
  /** One for each value, NULL or empty list. */
  entryCount: number;
  /** The repetition and then the definition levels as runs, leaving out those that can only be 0. */
  levels: readonly Uint8Array[];
  /** Without the NULLs. They share the column's buffer if no NULL lies between them. */
  values: Column;
}>;

/** The inverse of `assemble`, for rows `start` to `end` of one branch. */
export function shred(branch: Shape, column: Column, start: number, end: number): ShreddedRows {
  const shredder = new Shredder(branch);
  shredder.visit(branch, column, start, end, 0, 0, 0);
  return shredder.finish(column);
}

function levelEncoder(max: number): RleEncoder | null {
  return max > 0 ? new RleEncoder(bitWidthOf(max)) : null;
}

class Shredder {
  readonly #repetitions: RleEncoder | null;
  readonly #definitions: RleEncoder | null;
  /** The start and end of each stretch of leaf values to store. */
  readonly #spans: number[] = [];
  #entryCount = 0;
  #valueCount = 0;

  constructor(branch: Shape) {
    const { maxRepetition, definedLevel } = leafOf(branch);
    this.#repetitions = levelEncoder(maxRepetition);
    this.#definitions = levelEncoder(definedLevel);
  }

  /** Row `start` has the repetition level `first`, and the later rows have `later`. */
  visit(
    node: Shape,
    column: Column,
    start: number,
    end: number,
    first: number,
    later: number,
    parentLevel: number,
  ): void {
    const nulls = node.definedLevel > parentLevel ? column.nulls : null;
    for (let from = start, to = end; from < end; from = to) {
      if (nulls) for (to = from + 1; to < end && nulls[to] === nulls[from]; ) to++;
      const opening = from === start ? first : later;
      if (nulls?.[from]) {
        this.#addEntries(to - from, opening, later, parentLevel);
      } else if (node.kind === 'leaf') {
        this.#addEntries(to - from, opening, later, node.definedLevel);
        this.#addValues(from, to);
      } else if (node.kind === 'struct') {
        this.visit(node.fields[0]!, column.children[0]!, from, to, opening, later, node.definedLevel);
      } else {
        const { offsets, children } = column;
        for (let row = from, level = opening; row < to; row++, level = later) {
          if (offsets[row] === offsets[row + 1]) this.#addEntries(1, level, later, node.definedLevel);
          else
            this.visit(
              node.item,
              children[0]!,
              offsets[row]!,
              offsets[row + 1]!,
              level,
              node.repetition,
              node.definedLevel + 1,
            );
        }
      }
    }
  }

  finish(column: Column): ShreddedRows {
    let leaf = column;
    while (leaf.children[0]) leaf = leaf.children[0];
    return {
      entryCount: this.#entryCount,
      levels: [this.#repetitions, this.#definitions].flatMap((encoder) => (encoder ? [encoder.finish()] : [])),
      values: { ...this.#gather(leaf), nulls: null },
    };
  }

  #addEntries(count: number, first: number, later: number, definition: number): void {
    this.#repetitions?.push(first, 1);
    if (count > 1) this.#repetitions?.push(later, count - 1);
    this.#definitions?.push(definition, count);
    this.#entryCount += count;
  }

  #addValues(start: number, end: number): void {
    const spans = this.#spans;
    if (this.#valueCount > 0 && spans[spans.length - 1] === start) spans[spans.length - 1] = end;
    else spans.push(start, end);
    this.#valueCount += end - start;
  }

  #gather(leaf: Column): Column {
    const spans = this.#spans;
    if (spans.length <= 2) return sliceColumn(leaf, spans[0] ?? 0, spans[1] ?? 0);
    const rows = new Int32Array(this.#valueCount);
    for (let span = 0, filled = 0; span < spans.length; span += 2) {
      for (let row = spans[span]!; row < spans[span + 1]!; row++) rows[filled++] = row;
    }
    return takeColumn({ ...leaf, nulls: null }, rows);
  }
}
