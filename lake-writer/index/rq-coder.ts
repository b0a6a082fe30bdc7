import { GrebeError } from '../../core/errors.ts';
import { COSINE_DISTANCE, FILE_BLOCK_ROWS, INNER_PRODUCT, L2, PACK_SPARE_BYTES } from '../../core/kernels/constants.ts';
import { GiB, KiB } from '../../core/limits.ts';
import {
  DEFAULT_SEED,
  encodeRqHeader,
  fillRqListPrefix,
  rqCodeBytes,
  rqHeader,
} from '../../lake-reader/formats/ivf-rq.ts';
import type { Build, ListCoder } from './list-coder.ts';

const MEASURE_OF = { l2: L2, inner_product: INNER_PRODUCT, cosine: COSINE_DISTANCE } as const;
const PIECE_BYTES = 64 * KiB;

/** Encodes rows as they are scanned, and holds their codes until the lists are written. */
export function rqCoder({ input, bench, centroids, storedCentroids }: Build): ListCoder {
  const { options, rowCount } = input;
  const { kernels, padded, window, spare } = bench;
  const { bits, dimension, metric } = options;
  const layout = rqHeader({ dimension, metric, listCount: centroids.count, vectorCount: 0 }, bits, DEFAULT_SEED);
  const { rowBytes } = layout;
  const codeBytes = rqCodeBytes(layout);
  const factorBytes = rowBytes - codeBytes;
  const pieceRows = FILE_BLOCK_ROWS * Math.ceil(PIECE_BYTES / rowBytes / FILE_BLOCK_ROWS);
  const store = bench.createStore(rowBytes, rowCount);
  const encoded = bench.allocate(Math.max(bench.windowRows, pieceRows) * rowBytes);
  const blocks = bench.allocate(pieceRows * rowBytes + FILE_BLOCK_ROWS);
  const factorBlocks = blocks + pieceRows * codeBytes;
  const tiles = bench.allocate(2 * PACK_SPARE_BYTES);

  return {
    add(count) {
      kernels.encodeRqRows(
        MEASURE_OF[metric],
        window,
        count,
        padded,
        bits,
        centroids.address,
        centroids.lists,
        encoded,
        spare,
      );
      store.append(bench.bytesAt(encoded, count * rowBytes));
    },

    head(shared) {
      const fields = { ...layout, ...shared };
      return { fields, sections: [encodeRqHeader(fields), storedCentroids] };
    },

    *pieces({ starts, ordinals }, list, prefix) {
      const members = ordinals.subarray(starts[list], starts[list + 1]);
      if (members.length * codeBytes >= 2 * GiB) {
        throw new GrebeError(
          'LIMIT_EXCEEDED',
          'One list of an index would exceed 2 GiB. Use more lists or more buckets.',
        );
      }
      fillRqListPrefix(layout, prefix, members.length);
      yield prefix;
      const factors = new Uint8Array(members.length * factorBytes);
      for (let first = 0; first < members.length; first += pieceRows) {
        const count = Math.min(pieceRows, members.length - first);
        store.gather(members.subarray(first, first + count), bench.bytesAt(encoded, count * rowBytes));
        kernels.storeRqBlocks(encoded, count, padded, bits, blocks, factorBlocks, tiles);
        factors.set(bench.bytesAt(factorBlocks, count * factorBytes), first * factorBytes);
        yield bench.bytesAt(blocks, count * codeBytes);
      }
      yield factors;
    },
  };
}
