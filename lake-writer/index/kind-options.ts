import { GrebeError } from '../../core/errors.ts';
import { GiB } from '../../core/limits.ts';
import { DISKANN_LIMITS, DISKANN_PAGE_BYTES } from '../../lake-reader/formats/diskann.ts';
import { invalid, numberWhere, oneOf, type Settings, wholeNumber } from './settings.ts';

/** The product quantizer of an ivf-pq or diskann index. */
export type PqOptions = Readonly<{ chunks: number; bits: 4 | 8; useOpq: boolean }>;

export type GraphOptions = Readonly<{
  maxDegree: number;
  /** The candidates that are kept while a node's neighbours are looked for. */
  listSize: number;
  alpha: number;
  seed: number;
  memoryBytes: number;
  isInterleaved: boolean;
  /** Of a stored vector: f16 or f32. */
  elementBytes: 2 | 4;
}>;

// The defaults are upstream's.

const CODE_RATIO = 0.0625;
const OPQ_FROM_RECALL = 0.9;
const PRESETS = {
  fast_build: { maxDegree: 48, listSize: 64, alpha: 1.15, encoding: 'f16' },
  balanced: { maxDegree: 64, listSize: 100, alpha: 1.2, encoding: 'f16' },
  high_recall: { maxDegree: 96, listSize: 200, alpha: 1.2, encoding: 'f32' },
} as const;
const PRESET_RECALLS = { fastUpTo: 0.85, highFrom: 0.97 } as const;
const SEED = 42;
const MEMORY_BYTES = 8 * GiB;
const PROFILES = ['auto', 'memory', 'local', 'local_storage', 'remote', 'remote_storage', 'object_store'] as const;

/** The time to find the rotation grows with the cube of the dimension. */
const MOST_OPQ_DIMENSIONS = 4096;
const MOST_LIST_SIZE = 16_384;

export function ivfPqOptionsOf(setting: Settings, dimension: number): PqOptions {
  const { bits, wanted, given } = codeSettings(setting, dimension);
  const fits = (chunks: number): boolean => dimension % chunks === 0 && (bits === 8 || chunks % 2 === 0);
  const fitting = Array.from({ length: dimension }, (_, at) => dimension - at).filter(fits);
  const chunks = given ?? fitting.sort((a, b) => Math.abs(a - wanted) - Math.abs(b - wanted))[0];
  if (chunks === undefined || !fits(chunks)) {
    const { key, text } = setting('pq.m') ?? setting('pq.bits')!;
    throw invalid(`'${key}' is '${text}'`, `pq.m must divide ${dimension}, and be even if pq.bits is 4.`);
  }
  const asked = oneOf(setting('pq.use-opq', 'use-opq'), ['true', 'false', 'auto']) ?? 'auto';
  const useOpq = asked === 'auto' ? (targetRecall(setting) ?? 0) >= OPQ_FROM_RECALL : asked === 'true';
  if (useOpq && dimension > MOST_OPQ_DIMENSIONS) {
    const message = `OPQ takes at most ${MOST_OPQ_DIMENSIONS} dimensions. Set 'ivf-pq.use-opq' = 'false'.`;
    throw new GrebeError('LIMIT_EXCEEDED', message);
  }
  return { chunks, bits, useOpq };
}

export function diskannOptionsOf(
  setting: Settings,
  dimension: number,
): Readonly<{ pq: PqOptions; graph: GraphOptions }> {
  if (dimension > DISKANN_LIMITS.dimension) {
    const cause = `A diskann index takes at most ${DISKANN_LIMITS.dimension} dimensions, not ${dimension}.`;
    throw new GrebeError('LIMIT_EXCEEDED', `${cause} Use 'ivf-rq'.`);
  }
  const { bits, wanted, given } = codeSettings(setting, dimension);
  const chunks = given ?? Math.min(Math.max(Math.round(wanted), 1), dimension);
  return { pq: { chunks, bits, useOpq: false }, graph: graphOptionsOf(setting, dimension) };
}

function graphOptionsOf(setting: Settings, dimension: number): GraphOptions {
  const own: Settings = (name) => setting(name, `diskann.${name}`);
  const presets = Object.keys(PRESETS) as (keyof typeof PRESETS)[];
  const preset = PRESETS[oneOf(own('build-preset'), presets) ?? presetFor(targetRecall(setting))];
  const maxDegree = wholeNumber(own('max-degree'), DISKANN_LIMITS.degree) ?? preset.maxDegree;
  const encoding = oneOf(own('raw-vector-encoding'), ['auto', 'f16', 'f32']) ?? 'auto';
  const elementBytes = (encoding === 'auto' ? preset.encoding : encoding) === 'f16' ? 2 : 4;
  // Grebe measures in its own way, but a bad value would stop upstream's builds of the same table.
  oneOf(own('build-distance'), ['auto', 'full_precision', 'product_quantized']);

  const fitsPage = dimension * elementBytes + 4 * maxDegree <= DISKANN_PAGE_BYTES;
  const layout = oneOf(own('storage-layout'), ['auto', 'compact', 'interleaved']) ?? 'auto';
  if (layout === 'interleaved' && !fitsPage) {
    const problem = `'${own('storage-layout')!.key}' is 'interleaved', but a vector and its neighbours exceed a page`;
    throw invalid(problem, "Use 'compact'.");
  }
  const isLocal = /^(memory|local)/.test(oneOf(setting('deployment-profile'), PROFILES) ?? '');
  const seed = numberWhere(own('seed'), (value) => Number.isInteger(value) && value >= 0, 'a whole number');
  return {
    maxDegree,
    listSize:
      wholeNumber(own('build-search-list-size'), MOST_LIST_SIZE, maxDegree) ?? Math.max(preset.listSize, maxDegree),
    alpha: numberWhere(own('alpha'), (value) => value >= 1 && value <= 100, 'a number from 1 to 100') ?? preset.alpha,
    seed: seed ?? SEED,
    memoryBytes: wholeNumber(own('memory-budget-bytes'), Number.MAX_SAFE_INTEGER) ?? MEMORY_BYTES,
    isInterleaved: layout === 'auto' ? isLocal && fitsPage : layout === 'interleaved',
    elementBytes,
  };
}

function presetFor(recall: number | null): keyof typeof PRESETS {
  if (recall === null) return 'balanced';
  return recall >= PRESET_RECALLS.highFrom
    ? 'high_recall'
    : recall <= PRESET_RECALLS.fastUpTo
      ? 'fast_build'
      : 'balanced';
}

function targetRecall(setting: Settings): number | null {
  return numberWhere(setting('target-recall'), (value) => value >= 0 && value <= 1, 'a number from 0 to 1');
}

/** The chunks that were `given`, if any, and the number `wanted` for the code's share of a vector's size. */
function codeSettings(
  setting: Settings,
  dimension: number,
): Readonly<{ bits: 4 | 8; wanted: number; given: number | null }> {
  const bits = oneOf(setting('pq.bits'), ['4', '8']) === '4' ? 4 : 8;
  const isRatio = (value: number): boolean => value > 0 && value <= bits / 32;
  const ratio = numberWhere(setting('pq.code-ratio'), isRatio, `a number above 0 and at most ${bits / 32}`);
  return {
    bits,
    wanted: (dimension * 32 * (ratio ?? CODE_RATIO)) / bits,
    given: wholeNumber(setting('pq.m'), dimension),
  };
}
