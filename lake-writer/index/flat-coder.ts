import { firstWhere } from '../../core/binary-search.ts';
import { MiB } from '../../core/limits.ts';
import { encodeFlatHeader, flatHeader } from '../../lake-reader/formats/ivf-flat.ts';
import type { ListCoder } from './list-coder.ts';
import type { VectorReader } from './vector-reader.ts';
import type { Workbench } from './workbench.ts';

/** The vectors that are held at once. Each such stretch of the file is gathered from all over the input. */
const STRETCH_BYTES = 128 * MiB;

/** Keeps nothing from the scan, and reads the vectors again as their lists are written. */
export function flatCoder(reader: VectorReader, bench: Workbench): ListCoder {
  const rowBytes = bench.dimension * 4;
  const stretchRows = Math.ceil(STRETCH_BYTES / rowBytes);
  const store = bench.createStore(rowBytes, stretchRows);
  /** The stretch in the store: where it starts in the file's order, and where each of its places is held. */
  let start = 0;
  let held: Int32Array = new Int32Array(0);

  async function load(rows: Int32Array): Promise<Int32Array> {
    const ascending = rows.toSorted();
    store.clear();
    await reader.take(ascending, () => store.append(reader.vectors));
    return rows.map((row) => firstWhere(0, ascending.length, (at) => ascending[at]! >= row));
  }

  return {
    add() {},

    header(shared) {
      const fields = flatHeader(shared);
      return { fields, bytes: encodeFlatHeader(fields) };
    },

    async *pieces({ starts, rows }, list, prefix) {
      yield prefix;
      for (let place = starts[list]!; place < starts[list + 1]!; ) {
        if (place === start + held.length) {
          start = place;
          held = await load(rows.subarray(start, start + stretchRows));
        }
        const end = Math.min(starts[list + 1]!, start + held.length, place + bench.windowRows);
        const piece = bench.bytesAt(bench.window, (end - place) * rowBytes);
        store.gather(held.subarray(place - start, end - start), piece);
        yield piece;
        place = end;
      }
    },
  };
}
