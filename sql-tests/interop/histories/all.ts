import type { FixtureName } from '../../fixtures/fixtures.ts';
import { appendPartitioned, notNullAppend, notNullVectors, raggedArrays, vectorPages } from './encodings.ts';
import type { History } from './history.ts';
import {
  flatCosine,
  flatInnerProduct,
  flatL2,
  indexGaps,
  nullLevel,
  rqCosine,
  rqInnerProduct,
  rqL2,
} from './indexes.ts';
import {
  firstRow,
  level0,
  level0Partitioned,
  overlappingRuns,
  partialUpdate,
  sequenceField,
  typedKeys,
} from './merges.ts';
import { allTypes, evolved, neverWritten } from './schemas.ts';

export const HISTORIES: Readonly<Record<FixtureName, () => History>> = {
  rq_l2: rqL2,
  rq_inner_product: rqInnerProduct,
  rq_cosine: rqCosine,
  flat_l2: flatL2,
  flat_inner_product: flatInnerProduct,
  flat_cosine: flatCosine,
  index_gaps: indexGaps,
  null_level: nullLevel,
  level0,
  level0_partitioned: level0Partitioned,
  sequence_field: sequenceField,
  overlapping_runs: overlappingRuns,
  first_row: firstRow,
  partial_update: partialUpdate,
  typed_keys: typedKeys,
  vector_pages: vectorPages,
  not_null_vectors: notNullVectors,
  not_null_append: notNullAppend,
  ragged_arrays: raggedArrays,
  append_partitioned: appendPartitioned,
  all_types: allTypes,
  evolved,
  never_written: neverWritten,
};
