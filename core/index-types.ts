/** Paimon's names for the vector indexes that Grebe searches and builds. */
export const VECTOR_INDEX_TYPES = ['ivf-rq', 'ivf-flat', 'ivf-sq', 'ivf-pq', 'diskann'] as const;

export type VectorIndexType = (typeof VECTOR_INDEX_TYPES)[number];

export function isVectorIndexType(type: string): type is VectorIndexType {
  return (VECTOR_INDEX_TYPES as readonly string[]).includes(type);
}
