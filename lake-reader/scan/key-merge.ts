import { firstWhere } from '../../core/binary-search.ts';
import type { Column } from '../../core/columns/column.ts';
import { chainComparators, type RowComparator, rowComparator } from '../../core/columns/compare.ts';
import type { RowMask } from '../../core/columns/row-mask.ts';
import { concatColumns } from '../../core/columns/select.ts';
import { columnOf } from '../../core/columns/values.ts';
import { decoding } from '../../core/errors.ts';
import { BIGINT, type Field, TINYINT } from '../../core/types.ts';
import { decodeBinaryRow } from '../formats/binary-row.ts';
import { keyFields } from '../formats/schema.ts';
import { ignoresDeletes, isEnabled, listOption, mergeEngine, unsupportedFeature } from '../table/options.ts';
import type { DataFile } from '../table/scan-unit.ts';
import { DataFileReader, type Lake } from './data-file-reader.ts';
import type { TableColumns } from './table-columns.ts';

export const SEQUENCE_NUMBER: Field = { name: '_SEQUENCE_NUMBER', type: BIGINT };
export const VALUE_KIND: Field = { name: '_VALUE_KIND', type: TINYINT };

/** The kinds are +I, -U, +U and -D, numbered from 0. */
export function isRetraction(kinds: Column, row: number): boolean {
  return ((kinds.values[row] as number) & 1) === 1;
}

/** A file and the rows of it that are still thought to be live. */
export type LiveFile = Readonly<{ file: DataFile; live: RowMask }>;

/** Rows of a key table, with the columns that say which key each is a version of and which version is later. */
type Versions = Readonly<{ keys: readonly Column[]; order: readonly Column[]; kinds: Column }>;

const UNCOUNTED = { vectorBytesRead: 0 };

/**
 * Merges a key table's bucket by clearing from each file's mask the rows that retract a key or that another version
 * supersedes. Under `deduplicate` and `first-row` the merged row is always one of the stored rows, so masks say it all,
 * and an index over the older files stays usable.
 */
export class KeyMerge {
  readonly #lake: Lake;
  readonly #table: TableColumns;
  readonly #keyNames: readonly string[];
  readonly #sequenceFields: readonly string[];

  constructor(lake: Lake, table: TableColumns) {
    this.#lake = lake;
    this.#table = table;
    this.#keyNames = keyFields(table.schema).map((field) => field.name);
    this.#sequenceFields = listOption(table.schema, 'sequence.field');
  }

  async apply(files: readonly LiveFile[]): Promise<void> {
    // Settled files hold each key at most once between them: all levels above 0 under deletion vectors, else the top one.
    const topLevel = files.reduce((top, { file }) => Math.max(top, file.level), 1);
    const settledFrom = isEnabled(this.#table.schema, 'deletion-vectors.enabled') ? 1 : topLevel;
    const settled = files.filter(({ file }) => file.level >= settledFrom);
    const recent = files.filter(({ file }) => file.level < settledFrom);
    if (recent.length > 0) await this.#supersede(recent, settled);
    for (const each of files) if (each.file.retractions) await this.#dropRetractions(each);
  }

  async #supersede(recent: readonly LiveFile[], settled: readonly LiveFile[]): Promise<void> {
    for (const option of ['pk-clustering-override', 'sequence.snapshot-ordering']) {
      if (isEnabled(this.#table.schema, option)) throw this.#needsCompaction(`the option '${option}'`);
    }
    const versions = concatVersions(await Promise.all(recent.map(({ file }) => this.#readVersions(file))));
    const owners = new Int32Array(versions.kinds.length);
    const rows = new Int32Array(versions.kinds.length);
    const candidates: number[] = [];
    const skipsRetractions = ignoresDeletes(this.#table.schema);
    let at = 0;
    recent.forEach(({ live }, owner) => {
      for (let row = 0; row < live.length; row++, at++) {
        owners[at] = owner;
        rows[at] = row;
        if (live.has(row) && !(skipsRetractions && isRetraction(versions.kinds, at))) candidates.push(at);
      }
    });
    const drop = (version: number): void => recent[owners[version]!]!.live.delete(rows[version]!);

    // Each file is already sorted, and Array.prototype.sort merges such runs.
    const compareKeys = comparing(versions.keys, versions.keys);
    const prevails = this.#prevailing(versions, versions);
    const winners: number[] = [];
    for (const version of candidates.sort(compareKeys)) {
      const rival = winners.at(-1);
      if (rival === undefined || compareKeys(rival, version) !== 0) {
        winners.push(version);
      } else if (prevails(version, rival)) {
        drop(rival);
        winners[winners.length - 1] = version;
      } else {
        drop(version);
      }
    }
    for (const older of settled) await this.#contest(versions, winners, drop, older);
  }

  /** Decides between the recent versions and those of one settled file. */
  async #contest(
    recent: Versions,
    winners: readonly number[],
    drop: (version: number) => void,
    { file, live }: LiveFile,
  ): Promise<void> {
    const compareToBound = comparing(recent.keys, this.#keyBounds(file));
    const first = firstWhere(0, winners.length, (at) => compareToBound(winners[at]!, 0) >= 0);
    const end = firstWhere(first, winners.length, (at) => compareToBound(winners[at]!, 1) > 0);
    if (first === end) return;

    const older = await this.#readVersions(file);
    const compareKeys = comparing(recent.keys, older.keys);
    const prevails = this.#prevailing(recent, older);
    for (let at = first, row = 0; at < end; at++) {
      const version = winners[at]!;
      row = firstWhere(row, file.rowCount, (candidate) => compareKeys(version, candidate) <= 0);
      if (row === file.rowCount || compareKeys(version, row) !== 0 || !live.has(row)) continue;
      if (prevails(version, row)) live.delete(row);
      else drop(version);
    }
  }

  /** Whether a version on the left is the one to keep, against one of the same key on the right. */
  #prevailing(left: Versions, right: Versions): (a: number, b: number) => boolean {
    const { schema } = this.#table;
    const engine = mergeEngine(schema);
    if (engine !== 'deduplicate' && engine !== 'first-row') {
      return () => {
        throw this.#needsCompaction(`the ${engine} merge engine`);
      };
    }
    // With deletion vectors, compaction lets level 0 replace a settled row without looking at sequence numbers.
    if (
      left !== right &&
      engine === 'deduplicate' &&
      this.#sequenceFields.length === 0 &&
      isEnabled(schema, 'deletion-vectors.enabled')
    ) {
      return () => true;
    }
    const descending = schema.options['sequence.field.sort-order']?.toLowerCase() === 'descending';
    const compare = chainComparators([
      ...left.order.map((column, at) => {
        const ascending = rowComparator(column, right.order[at]!);
        return descending && at < this.#sequenceFields.length
          ? reverseValues(ascending, column, right.order[at]!)
          : ascending;
      }),
      (a, b) => Number(isRetraction(right.kinds, b)) - Number(isRetraction(left.kinds, a)),
    ]);
    return engine === 'first-row' ? (a, b) => compare(a, b) < 0 : (a, b) => compare(a, b) >= 0;
  }

  async #dropRetractions({ file, live }: LiveFile): Promise<void> {
    const reader = await DataFileReader.open(this.#lake, this.#table, file);
    const kinds = await reader.stored(VALUE_KIND).read(0, file.rowCount, UNCOUNTED);
    for (let row = 0; row < kinds.length; row++) if (isRetraction(kinds, row)) live.delete(row);
  }

  async #readVersions(file: DataFile): Promise<Versions> {
    const reader = await DataFileReader.open(this.#lake, this.#table, file);
    const all = { start: 0, end: file.rowCount };
    const [keys, fields, sequence, kinds] = await Promise.all([
      Promise.all(this.#keyNames.map((name) => reader.key(name).read(0, file.rowCount, UNCOUNTED))),
      Promise.all(this.#sequenceFields.map((name) => reader.read(name, all, UNCOUNTED))),
      reader.stored(SEQUENCE_NUMBER).read(0, file.rowCount, UNCOUNTED),
      reader.stored(VALUE_KIND).read(0, file.rowCount, UNCOUNTED),
    ]);
    return { keys, order: [...fields, sequence], kinds };
  }

  /** Key columns of two rows: the file's first key and its last. */
  #keyBounds(file: DataFile): Column[] {
    const types = this.#keyNames.map((name) => this.#table.typeOf(name));
    const bounds = decoding(`The manifest entry of ${file.path}`, () =>
      [file.minKey, file.maxKey].map((key) => decodeBinaryRow(Buffer.from(key, 'base64'), types)),
    );
    return types.map((type, at) =>
      columnOf(
        type,
        bounds.map((key) => key[at]!),
      ),
    );
  }

  #needsCompaction(feature: string): Error {
    return unsupportedFeature(
      this.#table.name,
      `${feature} with files that are not merged yet`,
      'Compact it fully first.',
    );
  }
}

function comparing(left: readonly Column[], right: readonly Column[]): RowComparator {
  return chainComparators(left.map((column, at) => rowComparator(column, right[at]!)));
}

/** NULL stays the earliest version when the order of values is reversed. */
function reverseValues(ascending: RowComparator, left: Column, right: Column): RowComparator {
  return (a, b) => (left.nulls?.[a] || right.nulls?.[b] ? ascending(a, b) : -ascending(a, b));
}

function concatVersions(parts: readonly Versions[]): Versions {
  const join = (pick: (part: Versions) => readonly Column[]): Column[] =>
    pick(parts[0]!).map((_, at) => concatColumns(parts.map((part) => pick(part)[at]!)));
  const kinds = concatColumns(parts.map((part) => part.kinds));
  return { keys: join((part) => part.keys), order: join((part) => part.order), kinds };
}
