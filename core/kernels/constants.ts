// Both TypeScript and AssemblyScript compile this file, so it holds bare numbers only.

export const L2 = 0;
export const L1 = 1;
export const INNER_PRODUCT = 2;
export const COSINE_DISTANCE = 3;
export const COSINE_SIMILARITY = 4;
export const L2_SQUARED = 5;

/** Rows are scanned and masked in groups of this many: one to each byte of a SIMD register. */
export const GROUP_ROWS = 16;

/** An IVF-RQ file interleaves the codes and the factors of this many rows. */
export const FILE_BLOCK_ROWS = 32;

/** Kernels report rows as candidates: three i32, which are the rank, the source and the row number. */
export const CANDIDATE_BYTES = 12;

/** A row on its way from IVF-RQ's first pass to its second. */
export const SURVIVOR_BYTES = 12;

/** Two tiles of 16 x 16 bytes, in which an IVF-RQ list's codes are transposed. */
export const PACK_SPARE_BYTES = 512;

/** The rank of an infinitely far row. */
export const INFINITE_RANK = 0x7f800000;

/** The rank of NaN. No row ranks after it, so as a threshold it admits all. */
export const LAST_RANK = 0x7fffffff;
