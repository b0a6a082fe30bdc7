export function addScaled(target: usize, vector: usize, padded: usize, scale: f32): void {
  const scales = f32x4.splat(scale);
  for (let at: usize = 0; at < padded * 4; at += 16) {
    v128.store(target + at, f32x4.add(v128.load(target + at), f32x4.mul(v128.load(vector + at), scales)));
  }
}

/** Adds each row less its centroid to its list's sum. Sums of the rows themselves would lose a tight list's detail. */
export function addResiduals(
  rows: usize,
  count: usize,
  padded: usize,
  centroids: usize,
  lists: usize,
  sums: usize,
): void {
  const bytes = padded * 4;
  for (let row: usize = 0; row < count; row++, rows += bytes) {
    const offset = load<u32>(lists + row * 4) * bytes;
    const centroid = centroids + offset;
    const sum = sums + offset;
    for (let at: usize = 0; at < bytes; at += 16) {
      const residual = f32x4.sub(v128.load(rows + at), v128.load(centroid + at));
      v128.store(sum + at, f32x4.add(v128.load(sum + at), residual));
    }
  }
}
