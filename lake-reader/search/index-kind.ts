import type { Address } from '../../core/kernels/kernels.ts';
import type { IvfHeader, ListExtent } from '../formats/ivf-file.ts';
import type { Visit } from './scan.ts';

export type StoredList = ListExtent & Readonly<{ centroidSquare: number }>;

export type ListVisit<Header> = Visit &
  Readonly<{
    header: Header;
    centroidSquare: number;
    /** Squared, from the scan's `indexQuery`. */
    centroidDistance: number;
    allowedCount: number;
  }> & {
    /** Where the kind's `sifting` has written the allowed rows, or 0. */
    sifted: Address;
  };

export interface Sifting<Header> {
  /** For each 16 allowed rows of a list, or part of them. */
  groupBytes(header: Header): number;
  write(visit: ListVisit<Header>, target: Address): void;
}

/** What one kind of IVF index adds to the probing, masks and caching that all kinds share. */
export interface IndexKind<Header extends IvfHeader = IvfHeader> {
  readonly name: string;
  readonly magic: number;
  decodeHeader(header: DataView): Header;
  /** The size of a list's codes once packed. */
  packedBytes(header: Header, count: number): number;
  /** Writes a list's codes after its row numbers, given the whole list as the file holds it. It throws on damage. */
  pack(header: Header, list: StoredList, bytes: Uint8Array, rowNumbers: Address): void;
  /** For a kind that scans rows in groups, and so gains by having a mask's rows packed together. */
  readonly sifting?: Sifting<Header>;
  /** Offers the visits' allowed rows to the running scan. It admits nothing to the arena, so they stay resident. */
  scan(visits: readonly ListVisit<Header>[]): void;
}
