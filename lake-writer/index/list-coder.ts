import type { IvfHeader, SharedValues } from '../../lake-reader/formats/ivf-file.ts';
import type { Centroids } from './centroids.ts';
import type { IndexInput, VectorReader } from './vector-reader.ts';
import type { Workbench } from './workbench.ts';

/** An IVF build whose centroids are trained. */
export type Build = Readonly<{
  input: IndexInput;
  reader: VectorReader;
  bench: Workbench;
  centroids: Centroids;
  /** Not rotated. */
  storedCentroids: Float32Array;
}>;

/** The vectors in the order of the file: by list, then by row. List i has the places from starts[i] to starts[i + 1]. */
export type Lists = Readonly<{
  starts: Int32Array;
  /** For each place, the vector's row number, and how many vectors the scan met before it. */
  rows: Int32Array;
  ordinals: Int32Array;
}>;

/** What differs between the kinds of IVF index. */
export interface ListCoder {
  /** Sees every vector once, in row order, when it lies rotated and assigned in the workbench's window. */
  add(count: number): void;
  /** Follows the last `add`, with each vector's list. */
  finish?(listOf: Int32Array): Promise<void>;
  /** The `sections` are all that precedes the list table. */
  head(shared: SharedValues): Readonly<{ fields: IvfHeader; sections: readonly ArrayBufferView[] }>;
  /**
   * The bytes of a list that is not empty, including its `prefix` and ids. Lists are asked for in order, and a
   * piece holds until the next is.
   */
  pieces(lists: Lists, list: number, prefix: Uint8Array): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}
