import { CANDIDATE_BYTES, COSINE_SIMILARITY, INNER_PRODUCT, LAST_RANK } from '../constants';
import { canonical } from './distance';

// A rank is a reported value as an integer that is lower for nearer rows. Two ranks are equal just when SQL sees a tie.

function largerIsNearer(measure: i32): bool {
  return measure === INNER_PRODUCT || measure === COSINE_SIMILARITY;
}

export function rankOf(measure: i32, value: f32): i32 {
  if (F32.isNaN(value)) return LAST_RANK;
  const magnitude = reinterpret<i32>(abs(value));
  return value < 0 === largerIsNearer(measure) ? magnitude : -magnitude;
}

export function valueOfRank(measure: i32, rank: i32): f32 {
  const magnitude = reinterpret<f32>(abs(rank));
  return canonical(rank < 0 === largerIsNearer(measure) ? magnitude : -magnitude);
}

/** Appends a candidate unless it ranks after `threshold`, and returns the new count. */
export function offer(candidates: usize, found: usize, rank: i32, source: i32, row: i32, threshold: i32): usize {
  const candidate = candidates + found * CANDIDATE_BYTES;
  store<i32>(candidate, rank);
  store<i32>(candidate, source, 4);
  store<i32>(candidate, row, 8);
  return found + usize(rank <= threshold);
}
