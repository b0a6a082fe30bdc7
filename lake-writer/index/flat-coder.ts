import { encodeFlatHeader, flatHeader } from '../../lake-reader/formats/ivf-flat.ts';
import type { Build, ListCoder } from './list-coder.ts';
import { OrderedVectors } from './ordered-vectors.ts';

/** Keeps nothing from the scan, and reads the vectors again as their lists are written. */
export function flatCoder({ reader, bench, storedCentroids }: Build): ListCoder {
  const vectors = new OrderedVectors(reader, bench, 4);
  return {
    add() {},

    head(shared) {
      const fields = flatHeader(shared);
      return { fields, sections: [encodeFlatHeader(fields), storedCentroids] };
    },

    async *pieces({ starts, rows }, list, prefix) {
      yield prefix;
      yield* vectors.between(rows, starts[list]!, starts[list + 1]!);
    },
  };
}
