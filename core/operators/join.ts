import type { Batch, ColumnId } from '../columns/batch.ts';
import { type Column, nullColumn, spannedBytes } from '../columns/column.ts';
import { noteDictionaryCodes } from '../columns/dictionary-codes.ts';
import { KeyTable, NO_KEY } from '../columns/key-table.ts';
import { concatColumns, takeOrNull } from '../columns/select.ts';
import { columnOf } from '../columns/values.ts';
import { atOneScale } from '../expressions/coerce.ts';
import { evaluate, matchingRows } from '../expressions/evaluate.ts';
import { type ColumnRef, columnsUsedBy, type Expr } from '../expressions/expr.ts';
import { allPositions, composePositions, rowsWithoutNull } from '../expressions/kernel.ts';
import { BATCH_BYTES } from '../limits.ts';
import type { Holding, QueryMemory } from '../memory.ts';
import type { Pause } from '../pause.ts';
import type { BatchStream } from './run.ts';

export type JoinSpec = Readonly<{
  type: 'inner' | 'left' | 'right' | 'full';
  /** The two sides of each `=`, as they are bound. Without any, every pair of rows is tried. */
  keys: readonly (readonly [left: Expr, right: Expr])[];
  /** What a pair must satisfy besides its keys. */
  condition: Expr | null;
  left: readonly ColumnRef[];
  right: readonly ColumnRef[];
  outputs: ReadonlySet<ColumnId>;
}>;

/** In a pair: the side that has no row. In a chain: its end. */
const NO_ROW = -1;
const MOST_PAIRS = 65_536;

/** Row `left[i]` goes with row `right[i]`. */
type Pairs = Readonly<{ left: Int32Array; right: Int32Array }>;

/**
 * Emits the left rows in order, each with its matches in the right side's order. The unmatched right rows of a RIGHT or
 * FULL join come last.
 */
export function runJoin(
  spec: JoinSpec,
  left: BatchStream,
  right: readonly Batch[],
  memory: QueryMemory,
  pause?: Pause,
): AsyncIterable<Batch> {
  return memory.during('The join', 'Filter its sides, select fewer columns', async function* (held) {
    const join = new HashJoin(spec, right, held);
    if (right.length === 0 && !join.keepsLeft) return;
    for await (const batch of left) {
      // One batch can make billions of pairs.
      for (const joined of join.probe(batch)) {
        if (joined) yield joined;
        await pause?.();
      }
    }
    yield* join.unmatchedRight();
  });
}

class HashJoin {
  readonly keepsLeft: boolean;
  readonly #spec: JoinSpec;
  readonly #leftKeys: readonly Expr[];
  readonly #tested: ReadonlySet<ColumnId>;
  /** The columns that are emitted or tested. */
  readonly #carried: ReadonlySet<ColumnId>;
  readonly #right: Batch;
  readonly #table = new KeyTable();
  /** The right rows of one key are a chain: the first by key, then the next by row. */
  readonly #firstRow: Int32Array;
  readonly #nextRow: Int32Array;
  readonly #hasUniqueKeys: boolean;
  /** Null unless the unmatched right rows are wanted. */
  readonly #rightMatched: Uint8Array | null;

  constructor(spec: JoinSpec, right: readonly Batch[], held: Holding) {
    const keys = spec.keys.map(atOneScale);
    this.keepsLeft = spec.type === 'left' || spec.type === 'full';
    this.#spec = spec;
    this.#leftKeys = keys.map(([key]) => key);
    this.#tested = columnsUsedBy(spec.condition ? [spec.condition] : []);
    this.#carried = new Set([...spec.outputs, ...this.#tested]);

    const rowCount = right.reduce((sum, batch) => sum + batch.rowCount, 0);
    const heldBytes = right.reduce((sum, batch) => sum + this.#carriedBytes(batch), 8 * rowCount);
    const checkHeld = (): void => held.set(heldBytes + this.#table.bytes);
    checkHeld();
    // Each row's key at first, which linking then replaces.
    this.#nextRow = new Int32Array(rowCount).fill(NO_KEY);
    let firstOfBatch = 0;
    for (const batch of right) {
      const columns = keys.map(([, key]) => evaluate(key, batch));
      const { numbers } = this.#table.add(columns, batch.rowCount);
      for (const row of rowsWithoutNull(columns) ?? allPositions(batch.rowCount)) {
        this.#nextRow[firstOfBatch + row] = numbers[row]!;
      }
      firstOfBatch += batch.rowCount;
      checkHeld();
    }
    this.#firstRow = new Int32Array(this.#table.size).fill(NO_ROW);
    for (let row = rowCount - 1; row >= 0; row--) {
      const key = this.#nextRow[row]!;
      if (key === NO_KEY) continue;
      this.#nextRow[row] = this.#firstRow[key]!;
      this.#firstRow[key] = row;
    }
    this.#hasUniqueKeys = this.#nextRow.every((next) => next === NO_ROW);
    const carried = spec.right.filter(({ id }) => this.#carried.has(id));
    this.#right = {
      rowCount,
      columns: new Map(carried.map((column) => [column.id, withCodes(wholeColumn(column, right))])),
    };
    this.#rightMatched = spec.type === 'right' || spec.type === 'full' ? new Uint8Array(rowCount) : null;
  }

  /** Null stands for some pairs of which none passed. */
  *probe(batch: Batch): Iterable<Batch | null> {
    const leftMatched = new Uint8Array(batch.rowCount);
    const keys = this.#table.find(
      this.#leftKeys.map((key) => evaluate(key, batch)),
      batch.rowCount,
    );
    const fitsOneBatch = this.#hasUniqueKeys && !this.keepsLeft && batch.rowCount <= this.#pairsPerBatch(batch);
    for (const candidates of fitsOneBatch ? [onlyMatches(keys, this.#firstRow)] : this.#candidates(batch, keys)) {
      const pairs = this.#settle(batch, candidates, leftMatched);
      yield pairs.left.length > 0 ? this.#combine(batch, pairs, this.#spec.outputs) : null;
    }
  }

  *unmatchedRight(): Iterable<Batch> {
    const matched = this.#rightMatched;
    if (!matched) return;
    const rows = allPositions(matched.length).filter((row) => matched[row] === 0);
    const noLeft = { rowCount: 0, columns: new Map(this.#spec.left.map(({ id, type }) => [id, nullColumn(type, 0)])) };
    const step = this.#pairsPerBatch(noLeft);
    for (let start = 0; start < rows.length; start += step) {
      const right = rows.subarray(start, start + step);
      yield this.#combine(noLeft, { left: new Int32Array(right.length).fill(NO_ROW), right }, this.#spec.outputs);
    }
  }

  /** The pairs with equal keys. If left rows are kept, each one's end with a pair that has no right row. */
  *#candidates(batch: Batch, keys: Int32Array): Iterable<Pairs> {
    const size = Math.min(this.#pairsPerBatch(batch), batch.rowCount * (this.#right.rowCount + 1));
    const [left, right] = [new Int32Array(size), new Int32Array(size)];
    const [firstRow, nextRow, keepsLeft] = [this.#firstRow, this.#nextRow, this.keepsLeft];
    let count = 0;
    for (let row = 0; row < keys.length; row++) {
      let match = keys[row] === NO_KEY ? NO_ROW : firstRow[keys[row]!]!;
      for (; match !== NO_ROW || keepsLeft; match = nextRow[match]!) {
        left[count] = row;
        right[count++] = match;
        if (count === size) {
          yield { left, right };
          count = 0;
        }
        if (match === NO_ROW) break;
      }
    }
    if (count > 0) yield { left: left.subarray(0, count), right: right.subarray(0, count) };
  }

  /** Keeps the pairs that pass the condition, and a left row alone if none of its pairs has. */
  #settle(batch: Batch, candidates: Pairs, leftMatched: Uint8Array): Pairs {
    const { left, right } = candidates;
    if (this.#spec.type === 'inner' && !this.#spec.condition) return candidates;
    const passes = this.#test(batch, candidates);
    const kept = new Int32Array(left.length);
    let count = 0;
    for (let at = 0; at < left.length; at++) {
      if (right[at] === NO_ROW ? leftMatched[left[at]!] === 1 : passes?.[at] === 0) continue;
      kept[count++] = at;
      leftMatched[left[at]!] = 1;
      if (this.#rightMatched && right[at] !== NO_ROW) this.#rightMatched[right[at]!] = 1;
    }
    return count === left.length ? candidates : somePairs(candidates, kept.subarray(0, count));
  }

  /** 1 for each whole pair that passes the condition; null if there is no condition. */
  #test(batch: Batch, pairs: Pairs): Uint8Array | null {
    const { condition } = this.#spec;
    if (!condition) return null;
    const all = allPositions(pairs.left.length);
    const whole = this.keepsLeft ? all.filter((at) => pairs.right[at] !== NO_ROW) : all;
    const passes = new Uint8Array(all.length);
    for (const at of matchingRows(condition, this.#combine(batch, somePairs(pairs, whole), this.#tested))) {
      passes[whole[at]!] = 1;
    }
    return passes;
  }

  #combine(left: Batch, pairs: Pairs, wanted: ReadonlySet<ColumnId>): Batch {
    const columns = new Map<ColumnId, Column>();
    for (const [side, batch] of [['left', left] as const, ['right', this.#right] as const]) {
      const isWhole = isEveryRow(pairs[side], batch.rowCount);
      for (const { id } of this.#spec[side].filter((column) => wanted.has(column.id))) {
        const column = batch.columns.get(id)!;
        columns.set(id, isWhole ? column : takeOrNull(column, pairs[side]));
      }
    }
    return { rowCount: pairs.left.length, columns };
  }

  #pairsPerBatch(left: Batch): number {
    const rowBytes = (batch: Batch): number => this.#carriedBytes(batch) / Math.max(batch.rowCount, 1);
    return Math.min(Math.ceil(BATCH_BYTES / (rowBytes(left) + rowBytes(this.#right))), MOST_PAIRS);
  }

  #carriedBytes(batch: Batch): number {
    let bytes = 0;
    for (const [id, column] of batch.columns) if (this.#carried.has(id)) bytes += spannedBytes(column);
    return bytes;
  }
}

/** The pairs where no key has more than one right row, as with a dimension table. */
function onlyMatches(keys: Int32Array, rowOfKey: Int32Array): Pairs {
  const [left, right] = [new Int32Array(keys.length), new Int32Array(keys.length)];
  let count = 0;
  for (let row = 0; row < keys.length; row++) {
    const match = keys[row] === NO_KEY ? NO_ROW : rowOfKey[keys[row]!]!;
    left[count] = row;
    right[count] = match;
    if (match !== NO_ROW) count++;
  }
  return { left: left.subarray(0, count), right: right.subarray(0, count) };
}

function isEveryRow(rows: Int32Array, rowCount: number): boolean {
  if (rows.length !== rowCount) return false;
  for (let at = 0; at < rowCount; at++) if (rows[at] !== at) return false;
  return true;
}

function somePairs({ left, right }: Pairs, positions: Int32Array): Pairs {
  return { left: composePositions(left, positions), right: composePositions(right, positions) };
}

function wholeColumn({ id, type }: ColumnRef, batches: readonly Batch[]): Column {
  const parts = batches.map((batch) => batch.columns.get(id)!);
  return parts.length > 1 ? concatColumns(parts) : (parts[0] ?? columnOf(type, []));
}

/** Numbers a column's strings once, so that grouping the joined rows by them need not hash each again. */
function withCodes(column: Column): Column {
  if (column.type.kind !== 'string') return column;
  const own = concatColumns([column]);
  noteDictionaryCodes(own, { dictionary: {}, codes: new KeyTable().add([own], own.length).numbers });
  return own;
}
