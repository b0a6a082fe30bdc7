import { BYTE_WORDS, CODEC_BYTES, FILE_BLOCK_ROWS, PACK_SPARE_BYTES } from '../../core/kernels/constants.ts';
import type { Address } from '../../core/kernels/kernels.ts';
import { codesOf, type IvfHeader } from '../formats/ivf-file.ts';
import {
  decodePqCodebook,
  decodePqHeader,
  decodePqRotation,
  IVF_PQ_MAGIC,
  isResidual,
  type PqHeader,
} from '../formats/ivf-pq.ts';
import { byteCodebook, evenChunks } from '../formats/ivf-pq-codebook.ts';
import { decodeSqBounds, decodeSqHeader, IVF_SQ_MAGIC } from '../formats/ivf-sq.ts';
import { type Arena, aligned, Workspace } from './arena.ts';
import type { IndexKind, IndexModel, StoredList } from './index-kind.ts';
import { codesAddress, type Scan } from './scan.ts';
import { type CodedFormat, SketchedKind } from './sketched-kind.ts';

/** A code of at most a byte for this many components is shorter than half its signs, and is looked up instead. */
const SHORT_CODE_COMPONENTS = 16;

/** IVF-SQ, and IVF-PQ with short and with long codes. */
export function codedKinds(arena: Arena, scan: Scan): IndexKind[] {
  const copyCodes = codeCopier(arena);
  const sq: CodedFormat<IvfHeader> = {
    name: 'ivf-sq',
    magic: IVF_SQ_MAGIC,
    decodeHeader: decodeSqHeader,
    model: sqModel(arena, scan),
    copyCodes: (header, list, bytes, target) => copyCodes(header, list, bytes, FILE_BLOCK_ROWS, target),
  };
  const pq: CodedFormat<PqHeader> = {
    name: 'ivf-pq',
    magic: IVF_PQ_MAGIC,
    decodeHeader: decodePqHeader,
    model: pqModel(arena, scan),
    copyCodes: (header, list, bytes, target) => copyCodes(header, list, bytes, list.count, target),
  };
  return [new SketchedKind(arena, scan, sq), shortPqKind(arena, scan, pq), new SketchedKind(arena, scan, pq)];
}

/** A file interleaves the codes of `blockRows` rows at a time, and a resident list holds one code after another. */
function codeCopier(
  arena: Arena,
): (header: IvfHeader, list: StoredList, bytes: Uint8Array, blockRows: number, target: Address) => void {
  const space = new Workspace(arena);
  return (header, list, bytes, blockRows, target) => {
    const codes = codesOf(header, list, bytes);
    const stored = space.reserve(codes.length + PACK_SPARE_BYTES);
    arena.bytes.set(codes, stored);
    for (let first = 0; first < list.count; first += blockRows) {
      const rows = Math.min(blockRows, list.count - first);
      const at = first * header.rowBytes;
      arena.kernels.transposeCodes(stored + at, header.rowBytes, rows, target + at, stored + codes.length);
    }
  };
}

/** Decoding reads whole registers, and so a little past a codec's last float. */
function codecBytes(floats: number): number {
  return aligned(CODEC_BYTES + floats * 4 + 32);
}

function sqModel(arena: Arena, scan: Scan): IndexModel<IvfHeader> {
  return {
    bytes: ({ listCount, dimension }) => codecBytes(listCount * dimension * 2),
    write(header, directory, centroids, codec) {
      arena.floats.set(decodeSqBounds(header, directory), (codec + CODEC_BYTES) >>> 2);
      arena.kernels.prepareScalarCodec(codec, header.dimension, centroids, header.listCount);
    },
    prepare: () => scan.indexQuery,
  };
}

/** A codec, and then with OPQ the rotated query and the rotation. */
function pqModel(arena: Arena, scan: Scan): IndexModel<PqHeader> {
  const queryOffset = ({ dimension }: PqHeader): number => codecBytes(dimension * BYTE_WORDS);
  const rotationOffset = (header: PqHeader): number => queryOffset(header) + aligned(header.dimension * 4);
  return {
    bytes: (header) => aligned(rotationOffset(header) + (header.isRotated ? header.dimension ** 2 * 4 : 0)),
    write(header, directory, centroids, codec) {
      const { floats, kernels } = arena;
      floats.set(byteCodebook(decodePqCodebook(header, directory)).words, (codec + CODEC_BYTES) >>> 2);
      kernels.prepareProductCodec(codec, header.dimension, header.rowBytes, isResidual(header) ? centroids : 0);
      if (header.isRotated) floats.set(decodePqRotation(header, directory), (codec + rotationOffset(header)) >>> 2);
    },
    prepare(header, codec) {
      if (!header.isRotated) return scan.indexQuery;
      const { dimension } = header;
      const query = codec + queryOffset(header);
      arena.kernels.multiplyRows(scan.indexQuery, 1, codec + rotationOffset(header), dimension, dimension, query);
      return query;
    },
  };
}

/** A list holds each row's term and then the codes. The model gains the chunks' starts, their columns and a table. */
function shortPqKind(arena: Arena, scan: Scan, format: CodedFormat<PqHeader>): IndexKind<PqHeader> {
  const { kernels } = arena;
  const spare = new Workspace(arena);
  const startsOffset = format.model.bytes;
  const columnsOffset = (header: PqHeader): number => startsOffset(header) + aligned(4 * (header.rowBytes + 1));
  const tableOffset = (header: PqHeader): number => columnsOffset(header) + header.dimension * BYTE_WORDS * 4;
  return {
    ...format,
    suits: ({ rowBytes, dimension }) => rowBytes * SHORT_CODE_COMPONENTS <= dimension,
    model: {
      bytes: (header) => tableOffset(header) + header.rowBytes * BYTE_WORDS * 4,
      write(header, directory, centroids, codec) {
        format.model.write(header, directory, centroids, codec);
        const starts = codec + startsOffset(header);
        arena.ints.set(evenChunks(header.dimension, header.rowBytes), starts >>> 2);
        kernels.writeColumns(codec + CODEC_BYTES, starts, header.rowBytes, BYTE_WORDS, codec + columnsOffset(header));
      },
      prepare(header, codec) {
        const query = format.model.prepare(header, codec);
        const [starts, columns] = [codec + startsOffset(header), codec + columnsOffset(header)];
        kernels.writeTable(true, query, starts, header.rowBytes, columns, codec + tableOffset(header));
        return query;
      },
    },
    packedBytes: ({ rowBytes }, count) => count * (4 + rowBytes),
    pack(header, list, bytes, rowNumbers, codec) {
      const terms = codesAddress(rowNumbers, list.count);
      const codes = terms + 4 * list.count;
      format.copyCodes(header, list, bytes, codes);
      kernels.writeRowTerms(codec, list.number, codes, list.count, terms, spare.reserve(header.dimension * 4 + 32));
    },
    scan(visits) {
      for (const visit of visits) {
        const { header, address, count } = visit;
        const terms = codesAddress(address, count);
        const candidates = scan.reserveCandidates(count);
        const found = kernels.scanPqList(
          scan.measure,
          visit.model + tableOffset(header),
          visit.centroidDistance,
          visit.source,
          address,
          terms,
          terms + 4 * count,
          header.rowBytes,
          count,
          scan.maskOf(visit),
          scan.top.threshold,
          candidates,
        );
        scan.collect(candidates, found);
      }
    },
  };
}
