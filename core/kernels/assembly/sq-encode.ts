import { roundToIntegers } from './lanes';

// Each list has `dimension` minimums and then as many maximums, which are padded to a multiple of four.

function boundsOf(bounds: usize, list: usize, dimension: usize): usize {
  return bounds + list * 2 * paddedBytes(dimension);
}

function paddedBytes(dimension: usize): usize {
  return (dimension * 4 + 15) & ~15;
}

/** Widens the bounds of the rows' lists to hold them. The padding ends up with meaningless values. */
export function widenBounds(rows: usize, count: usize, dimension: usize, lists: usize, bounds: usize): void {
  const bytes = paddedBytes(dimension);
  for (let row: usize = 0; row < count; row++, rows += dimension * 4) {
    const least = boundsOf(bounds, load<u32>(lists + row * 4), dimension);
    for (let at: usize = 0; at < bytes; at += 16) {
      const four = v128.load(rows + at);
      v128.store(least + at, f32x4.pmin(v128.load(least + at), four));
      v128.store(least + bytes + at, f32x4.pmax(v128.load(least + bytes + at), four));
    }
  }
}

/** Writes a byte for each component, and may overwrite three more. */
export function encodeSqRows(
  rows: usize,
  count: usize,
  dimension: usize,
  lists: usize,
  bounds: usize,
  out: usize,
): void {
  const bytes = paddedBytes(dimension);
  const top = f32x4.splat(255);
  for (let row: usize = 0; row < count; row++, rows += dimension * 4, out += dimension) {
    const own = boundsOf(bounds, load<u32>(lists + row * 4), dimension);
    for (let at: usize = 0; at < bytes; at += 16) {
      const least = v128.load(own + at);
      const share = f32x4.div(f32x4.sub(v128.load(rows + at), least), f32x4.sub(v128.load(own + bytes + at), least));
      // Equal bounds give NaN, which this turns into 0.
      const levels = inline.always(roundToIntegers(f32x4.pmax(f32x4.splat(0), f32x4.mul(share, top))));
      const halves = i16x8.narrow_i32x4_s(levels, levels);
      v128.store32_lane(out + at / 4, i8x16.narrow_i16x8_u(halves, halves), 0);
    }
  }
}
