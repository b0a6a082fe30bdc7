// A reply between Grebe's own programs is a run of frames: a kind and a length (4 bytes each, little-endian), then a payload.
// It ends with a `done` or a `failed` frame, so a reply that was cut off cannot be taken for a whole one.

const KINDS = ['batch', 'done', 'failed', 'fields'] as const;
const HEADER_BYTES = 8;

/** `batch` holds rows. The others hold JSON: `done` the statistics, `failed` an error, `fields` names and types. */
export type Frame = Readonly<{ kind: (typeof KINDS)[number]; payload: Uint8Array }>;

export function encodeFrame(kind: Frame['kind'], payload: readonly Uint8Array[]): Uint8Array[] {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt32LE(KINDS.indexOf(kind), 0);
  header.writeUInt32LE(
    payload.reduce((sum, part) => sum + part.length, 0),
    4,
  );
  return [header, ...payload];
}

/** Each payload gets a buffer of its own, aligned so that Arrow can read it in place. */
export async function* decodeFrames(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Frame> {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  let target: Uint8Array = header;
  let filled = 0;
  for await (const chunk of chunks) {
    for (let used = 0; used < chunk.length; ) {
      const piece = chunk.subarray(used, used + target.length - filled);
      target.set(piece, filled);
      used += piece.length;
      filled += piece.length;
      if (filled < target.length) continue;
      const kind = KINDS[header.readUInt32LE(0)];
      if (!kind) throw new Error('its reply is not that of a Grebe server');
      if (target !== header) yield { kind, payload: target };
      target = target === header ? Buffer.allocUnsafeSlow(header.readUInt32LE(4)) : header;
      filled = 0;
    }
  }
}
