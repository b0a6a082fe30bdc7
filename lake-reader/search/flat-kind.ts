import { codesOf } from '../formats/ivf-file.ts';
import { decodeFlatHeader, IVF_FLAT_MAGIC } from '../formats/ivf-flat.ts';
import type { Arena } from './arena.ts';
import { appendSquaredNorms, exactCodeBytes, scanExactly } from './exact-scan.ts';
import type { IndexKind } from './index-kind.ts';
import { codesAddress, type Scan } from './scan.ts';

export function flatKind(arena: Arena, scan: Scan): IndexKind {
  return {
    name: 'ivf-flat',
    magic: IVF_FLAT_MAGIC,
    decodeHeader: decodeFlatHeader,
    packedBytes: (header, count) => exactCodeBytes(count, header.dimension),
    pack(header, list, bytes, rowNumbers) {
      const target = codesAddress(rowNumbers, list.count);
      arena.bytes.set(codesOf(header, list, bytes), target);
      appendSquaredNorms(arena, target, list.count, header.dimension);
    },
    scan(visits) {
      for (const visit of visits) scanExactly(arena, scan, visit);
    },
  };
}
