// Both TypeScript and AssemblyScript compile this file, so it holds bare numbers only.

export const L2 = 0;
export const L1 = 1;
export const INNER_PRODUCT = 2;
export const COSINE_DISTANCE = 3;
export const COSINE_SIMILARITY = 4;
export const L2_SQUARED = 5;

/** Rows are scanned and masked in groups of this many: one to each byte of a SIMD register. */
export const GROUP_ROWS = 16;

/** IVF-RQ and IVF-SQ files interleave the codes of this many rows. */
export const FILE_BLOCK_ROWS = 32;

/** Kernels report rows as candidates: three i32, which are the rank, the source and the row number. */
export const CANDIDATE_BYTES = 12;

/** A row on its way from IVF-RQ's first pass to its second. */
export const SURVIVOR_BYTES = 12;

/** Two tiles of 16 x 16 bytes, in which an IVF-RQ list's codes are transposed. */
export const PACK_SPARE_BYTES = 512;

/** The words of each chunk in an 8-bit product quantizer. */
export const BYTE_WORDS = 256;

/** The fields of a codec, which its floats follow. */
export const CODEC_BYTES = 64;

/** A DiskANN file locates its nodes in blocks of this many. */
export const LOCATOR_BLOCK_NODES = 16;

/** Set in a DiskANN node's degree if its neighbours are u32 instead of LEB128. */
export const RAW_NEIGHBOURS = 0x8000;

/** A DiskANN file is read and cached in windows of up to this size: four of its pages. */
export const GRAPH_WINDOW_BYTES = 16_384;

/** The most windows that a walk asks for at once. It needs the first, and is likely to need the others. */
export const WANTED_WINDOWS = 64;

/** What a walk returns in place of a count if it meets damage. */
export const DAMAGED_GRAPH = -1;

/** In a graph that is being built: the fields before a node's components, and those before its neighbours. */
export const NODE_FACT_BYTES = 16;
export const EDGE_HEADER_BYTES = 8;

export const CACHE_LINE_BYTES = 64;

/** The rank of an infinitely far row. */
export const INFINITE_RANK = 0x7f800000;

/** The rank of NaN. No row ranks after it, so as a threshold it admits all. */
export const LAST_RANK = 0x7fffffff;
