import { FILE_BLOCK_ROWS, PACK_SPARE_BYTES } from '../../core/kernels/constants.ts';
import { encodeSqHeader, sqHeader } from '../../lake-reader/formats/ivf-sq.ts';
import type { Build, ListCoder } from './list-coder.ts';

/** The first scan finds each list's bounds and a second encodes within them, so no component is clipped. */
export function sqCoder({ input, reader, bench, centroids, storedCentroids }: Build): ListCoder {
  const { kernels, dimension } = bench;
  const padded = Math.ceil(dimension / 4) * 4;
  const bounds = bench.allocate(centroids.count * padded * 8);
  const encoded = bench.allocate(Math.max(bench.windowRows, FILE_BLOCK_ROWS) * dimension + 16);
  const block = bench.allocate(FILE_BLOCK_ROWS * dimension);
  const tiles = bench.allocate(PACK_SPARE_BYTES);
  const store = bench.createStore(dimension, input.rowCount);
  const sideOf = (list: number, side: number): Float32Array =>
    bench.floatsAt(bounds + (2 * list + side) * padded * 4, dimension);
  for (let list = 0; list < centroids.count; list++) {
    sideOf(list, 0).fill(Number.POSITIVE_INFINITY);
    sideOf(list, 1).fill(Number.NEGATIVE_INFINITY);
  }

  /** Of residuals: the whole index's, and then each list's. An empty list has zeros. */
  function storedBounds(): Float32Array {
    const stored = new Float32Array((centroids.count + 1) * dimension * 2);
    for (let list = 0; list < centroids.count; list++) {
      const [least, greatest] = [sideOf(list, 0), sideOf(list, 1)];
      for (let at = 0, own = (list + 1) * dimension * 2; at < dimension && least[at]! <= greatest[at]!; at++, own++) {
        const centre = storedCentroids[list * dimension + at]!;
        stored[own] = least[at]! - centre;
        stored[own + dimension] = greatest[at]! - centre;
        stored[at] = Math.min(stored[at]!, stored[own]!);
        stored[at + dimension] = Math.max(stored[at + dimension]!, stored[own + dimension]!);
      }
    }
    return stored;
  }

  return {
    add: (count) => kernels.widenBounds(reader.address, count, dimension, centroids.lists, bounds),

    finish: (listOf) =>
      reader.scan(({ length }) => {
        bench.intsAt(centroids.lists, length).set(listOf.subarray(store.count, store.count + length));
        kernels.encodeSqRows(reader.address, length, dimension, centroids.lists, bounds, encoded);
        store.append(bench.bytesAt(encoded, length * dimension));
      }),

    head(shared) {
      const fields = sqHeader(shared);
      const stored = storedBounds();
      const whole = stored.subarray(0, 2 * dimension);
      const header = encodeSqHeader(fields, Math.min(...whole), Math.max(...whole));
      return { fields, sections: [header, stored, storedCentroids] };
    },

    *pieces({ starts, ordinals }, list, prefix) {
      const members = ordinals.subarray(starts[list], starts[list + 1]);
      for (let first = 0; first < members.length; first += FILE_BLOCK_ROWS) {
        const some = members.subarray(first, first + FILE_BLOCK_ROWS);
        store.gather(some, bench.bytesAt(encoded, some.length * dimension));
        kernels.transposeCodes(encoded, some.length, dimension, block, tiles);
        yield bench.bytesAt(block, some.length * dimension);
      }
      yield prefix;
    },
  };
}
