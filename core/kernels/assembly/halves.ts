// IEEE 754 binary16, which WebAssembly lacks. Both directions work on whole registers, and so go past the end.

/** `shifted` has each half in the upper part of a lane. */
function widenFour(shifted: v128, mask: v128, scale: v128): v128 {
  return f32x4.mul(v128.and(i32x4.shr_s(shifted, 3), mask), scale);
}

/** Infinity and NaN, which no sound file holds, become large numbers. */
export function widenHalves(halves: usize, count: usize, out: usize): void {
  const zero = i32x4.splat(0);
  const mask = i32x4.splat(0x8fffffff);
  // 2^112 makes up the difference between the exponents' biases.
  const scale = i32x4.splat(0x77800000);
  for (const end = halves + count * 2; halves < end; halves += 16, out += 32) {
    const eight = v128.load(halves);
    v128.store(out, inline.always(widenFour(v128.shuffle<u16>(zero, eight, 0, 8, 1, 9, 2, 10, 3, 11), mask, scale)));
    const high = v128.shuffle<u16>(zero, eight, 4, 12, 5, 13, 6, 14, 7, 15);
    v128.store(out, inline.always(widenFour(high, mask, scale)), 16);
  }
}

/** Rounds to nearest, ties to even. No element may exceed the largest half. It can work in place. */
export function narrowToHalves(floats: usize, count: usize, out: usize): void {
  const half = f32x4.splat(0.5);
  for (const end = floats + count * 4; floats < end; floats += 16, out += 8) {
    const four = v128.load(floats);
    const magnitude = f32x4.abs(four);
    const odd = v128.and(i32x4.shr_u(magnitude, 13), i32x4.splat(1));
    const normal = i32x4.shr_u(i32x4.add(i32x4.add(magnitude, odd), i32x4.splat(0xfff - (112 << 23))), 13);
    // The last bit of 0.5 is worth as much as that of a subnormal half.
    const subnormal = i32x4.sub(f32x4.add(magnitude, half), half);
    const bits = v128.bitselect(subnormal, normal, f32x4.lt(magnitude, i32x4.splat(113 << 23)));
    const signed = v128.or(bits, i32x4.shr_u(v128.xor(four, magnitude), 16));
    v128.store64_lane(out, i16x8.narrow_i32x4_u(signed, signed), 0);
  }
}
