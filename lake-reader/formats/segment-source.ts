import { bufferOf, section, viewOf } from './bytes.ts';

/** The data files that a primary-key index segment was built from. Its ids number their rows, in this order. */
export type SegmentSource = Readonly<{ level: number; files: readonly Readonly<{ name: string; rowCount: bigint }>[] }>;

const VERSION = 1;

/** Reads an index entry's `_SOURCE_META`, which is big-endian. Null if it is of another version or kind. */
export function decodeSegmentSource(bytes: Uint8Array): SegmentSource | null {
  const view = viewOf(bytes);
  if (view.getInt32(0) !== VERSION) return null;
  const files = [];
  let at = 12;
  for (let left = view.getInt32(8); left > 0; left--) {
    const name = section(bytes, at + 2, view.getUint16(at));
    files.push({ name: bufferOf(name).toString(), rowCount: view.getBigInt64(at + 2 + name.length) });
    at += 10 + name.length;
  }
  return at === bytes.length ? { level: view.getInt32(4), files } : null;
}

export function encodeSegmentSource({ level, files }: SegmentSource): Buffer {
  const names = files.map((file) => Buffer.from(file.name));
  const bytes = Buffer.alloc(names.reduce((size, name) => size + 10 + name.length, 12));
  let at = bytes.writeInt32BE(VERSION);
  at = bytes.writeInt32BE(level, at);
  at = bytes.writeInt32BE(files.length, at);
  names.forEach((name, file) => {
    at = bytes.writeUInt16BE(name.length, at);
    at += name.copy(bytes, at);
    at = bytes.writeBigInt64BE(files[file]!.rowCount, at);
  });
  return bytes;
}
