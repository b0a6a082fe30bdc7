import { dot } from './vectors.testing.ts';

// IVF-RQ's arithmetic, one number at a time: the reference for the kernels, and the encoder of test indexes.

export const DEFAULT_SEED = 0x9e3779b97f4a7c15n;
const EPSILON = 2 ** -23;
const u64 = (value) => BigInt.asUintN(64, value);

export function scalarRotation(dimension, seed = DEFAULT_SEED) {
  const padded = Math.ceil(dimension / 64) * 64;
  let state = seed ^ (BigInt(dimension) << 17n);
  const draw = () => {
    state = u64(state + 0x9e3779b97f4a7c15n);
    let mixed = u64((state ^ (state >> 30n)) * 0xbf58476d1ce4e5b9n);
    mixed = u64((mixed ^ (mixed >> 27n)) * 0x94d049bb133111ebn);
    return mixed ^ (mixed >> 31n);
  };
  const rounds = Array.from({ length: 4 }, () => {
    const signs = Array.from({ length: padded / 8 }, () => Number(draw() & 255n));
    const order = Array.from({ length: padded }, (_, i) => i);
    for (let i = padded - 1; i > 0; i--) {
      const other = Number(draw() % BigInt(i + 1));
      [order[i], order[other]] = [order[other], order[i]];
    }
    return { signs, order };
  });
  return (vector) => {
    const values = new Float32Array(padded);
    values.set(vector);
    for (const { signs, order } of rounds) {
      const mixed = values.map((value, i) => ((signs[i >> 3] >> (i & 7)) & 1 ? -value : value));
      for (let gap = 1; gap < 64; gap *= 2) {
        for (let i = 0; i < padded; i++) {
          if (i & gap) continue;
          const low = mixed[i];
          mixed[i] = low + mixed[i + gap];
          mixed[i + gap] = low - mixed[i + gap];
        }
      }
      for (let i = 0; i < padded; i++) values[order[i]] = mixed[i] / 8;
    }
    return values;
  };
}

function quantize(residual, bits) {
  const top = 2 ** bits - 1;
  const largest = residual.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  let levels = new Float32Array(residual.length);
  if (largest <= EPSILON) return levels;
  for (let pass = 0, step = (2 * largest) / top; pass < 3; pass++) {
    levels = residual.map((value) => Math.min(Math.max(Math.round(value / step + top / 2), 0), top));
    const code = levels.map((level) => level - top / 2);
    step = dot(residual, code) / dot(code, code);
  }
  return levels;
}

function factorsOf(code, residual, centroid, metric) {
  const weight = metric === 'l2' ? 2 : 1;
  const square = dot(residual, residual);
  const base = metric === 'inner_product' ? -dot(residual, centroid) : (weight * square) / 2;
  const scale = square <= EPSILON ? 0 : square / dot(residual, code);
  const error = residual.map((value, i) => value - scale * code[i]);
  return {
    code,
    add: base + weight * scale * dot(centroid, code),
    rescale: -weight * scale,
    error: weight * Math.sqrt(dot(error, error)),
  };
}

/** Both vectors are rotated. */
export function encodeRow(residual, centroid, bits, metric, levels = quantize(residual, bits)) {
  const signCode = levels.map((level) => (level >> (bits - 1)) - 0.5);
  const fullCode = levels.map((level) => level - (2 ** bits - 1) / 2);
  return {
    levels,
    sign: factorsOf(signCode, residual, centroid, metric),
    full: factorsOf(fullCode, residual, centroid, metric),
  };
}

export const scalarEstimate = ({ code, add, rescale }, rotatedQuery, listTerm) =>
  add + listTerm + rescale * dot(rotatedQuery, code);

/** The code blocks and then the factor blocks of a list. */
export function storeRows(rows, bits) {
  const codes = [];
  const factors = [];
  for (let start = 0; start < rows.length; start += 32) {
    const block = rows.slice(start, start + 32);
    for (let bit = bits - 1; bit >= 0; bit--) {
      for (let first = 0; first < rows[0].levels.length; first += 8) {
        for (const { levels } of block) {
          let byte = 0;
          for (let i = 0; i < 8; i++) byte |= ((levels[first + i] >> bit) & 1) << i;
          codes.push(byte);
        }
      }
    }
    const fields = block.map(({ sign, full }) => [sign.add, sign.rescale, sign.error, full.add, full.rescale]);
    for (let field = 0; field < (bits === 1 ? 2 : 5); field++) factors.push(...fields.map((row) => row[field]));
  }
  return Buffer.concat([Uint8Array.from(codes), new Uint8Array(Float32Array.from(factors).buffer)]);
}
