export type ByteRange = Readonly<{ start: number; end: number }>;

/**
 * The part of `size` bytes that a Range header asks for; an empty one if it cannot be given. Null for a malformed header
 * and for several ranges, which RFC 9110 lets a server answer with the whole.
 */
export function byteRangeOf(header: string | undefined, size: number): ByteRange | null {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(header ?? '') ?? [];
  if (!first) return last ? { start: Math.max(size - Number(last), 0), end: size } : null;
  if (last && Number(last) < Number(first)) return null;
  return { start: Math.min(Number(first), size), end: last ? Math.min(Number(last) + 1, size) : size };
}
