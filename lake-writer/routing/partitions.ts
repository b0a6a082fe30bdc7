import type { Column } from '../../core/columns/column.ts';
import { BinaryRowWriter } from '../../lake-reader/formats/binary-row.ts';
import { hashRow } from './row-hash.ts';

/** A batch's distinct partitions as manifests store them, in order of appearance, and each row's place among them. */
export type Partitions = Readonly<{ stored: readonly Buffer[]; ofRow: Int32Array }>;

export function findPartitions(columns: readonly Column[], rowCount: number): Partitions {
  const writer = new BinaryRowWriter(columns);
  const stored: Buffer[] = [];
  const words: Int32Array[] = [];
  const byHash = new Map<number, number>();

  const placeOfWritten = (): number => {
    // A slot taken by another partition sends the search on to the next. Thirty bits stay unboxed on every platform.
    for (let slot = hashRow(writer) >>> 2; ; slot++) {
      const place = byHash.get(slot);
      if (place === undefined) {
        byHash.set(slot, stored.length);
        words.push(writer.words.slice(0, writer.length));
        return stored.push(writer.stored()) - 1;
      }
      if (holds(writer, words[place]!)) return place;
    }
  };

  const ofRow = new Int32Array(rowCount);
  // Without partition columns, the first row stands for all.
  for (let row = 0; row < (columns.length === 0 ? 1 : rowCount); row++) {
    writer.write(row);
    ofRow[row] = placeOfWritten();
  }
  return { stored, ofRow };
}

function holds(writer: BinaryRowWriter, row: Int32Array): boolean {
  if (writer.length !== row.length) return false;
  for (let at = 0; at < row.length; at++) if (writer.words[at] !== row[at]) return false;
  return true;
}
