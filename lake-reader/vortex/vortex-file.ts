import { damagedFile, decoding } from '../../core/errors.ts';
import { KiB } from '../../core/limits.ts';
import { isFloatArray, type SqlType, typeName } from '../../core/types.ts';
import { bufferOf, section } from '../formats/bytes.ts';
import { type FileHandle, readBytes } from '../parquet/column-chunk.ts';
import { FlatTable, unsignedAt } from './flatbuffer.ts';
import { NUMBER_ENCODINGS } from './number-encodings.ts';
import { ROW_ENCODINGS } from './row-encodings.ts';
import { type Extent, type SegmentSource, unsupportedVortex } from './segment.ts';
import { PRIMITIVE_NAMES } from './values.ts';
import { type PlacedSegment, VortexColumn } from './vortex-column.ts';

// A file is segments, then a postscript, a u16 version, the postscript's u16 length and a magic. The postscript locates
// the type, the footer (names, and where the segments lie) and the layout (a tree that says which rows each one holds).

const MAGIC = 'VTXF';
const VERSION = 1;
const END_BYTES = 8;
/** Holds any postscript, and the other metadata of most files. */
const TAIL_BYTES = 64 * KiB;

const POSTSCRIPT = { type: 0, layout: 1, footer: 3 } as const;
const LOCATOR = { offset: 0, length: 1, compression: 3, encryption: 4 } as const;
const FOOTER = { encodings: 0, layouts: 1, segments: 2 } as const;
const SEGMENT = { offset: 0, length: 8, transforms: 13, bytes: 16 } as const;
const LAYOUT = { kind: 0, rowCount: 1, children: 3, segments: 4 } as const;
const TYPE = { kind: 0, details: 1 } as const;
const TYPE_KINDS = { primitive: 3, struct: 7, fixedSizeList: 10 } as const;
const STRUCT = { names: 0, types: 1, isNullable: 2 } as const;
const LIST = { itemType: 0, size: 1 } as const;

const ENCODINGS = new Map(Object.entries({ ...NUMBER_ENCODINGS, ...ROW_ENCODINGS }));
/** Roughly what a segment's entries occupy. */
const SEGMENT_ENTRY_BYTES = 250;

/** A Vortex file of float vectors, as Paimon's `.vector.vortex` files are. */
export class VortexFile {
  readonly rowCount: number;
  readonly #source: SegmentSource;
  readonly #struct: FlatTable;
  readonly #layout: FlatTable;
  readonly #layoutNames: readonly string[];
  readonly #segments: Uint8Array;
  readonly #columns = new Map<string, VortexColumn>();

  private constructor(file: FileHandle, type: FlatTable, layout: FlatTable, footer: FlatTable) {
    const names = (field: number): string[] => footer.tables(field).map((spec) => spec.text(0));
    if (type.unsigned(TYPE.kind, 1) !== TYPE_KINDS.struct) throw new Error('it does not hold a table');
    this.#source = { file, encodingNames: names(FOOTER.encodings), encodings: ENCODINGS };
    this.#struct = type.table(TYPE.details);
    this.#layout = layout;
    this.#layoutNames = names(FOOTER.layouts);
    this.#segments = footer.vector(FOOTER.segments, SEGMENT.bytes);
    this.rowCount = layout.unsigned(LAYOUT.rowCount, 8);
  }

  static open(file: FileHandle): Promise<VortexFile> {
    const load = async (): Promise<VortexFile> => {
      const tailStart = Math.max(file.size - TAIL_BYTES, 0);
      const tail = await readBytes(file, tailStart, file.size - tailStart);
      const parts = await Promise.all(
        decoding(file.path, () => locateMetadata(file.path, tail)).map(({ offset, length }) =>
          offset < tailStart
            ? readBytes(file, offset, length)
            : tail.slice(offset - tailStart, offset - tailStart + length),
        ),
      );
      return decoding(file.path, () => {
        const [type, layout, footer] = parts.map((bytes) => new FlatTable(bytes));
        return new VortexFile(file, type!, layout!, footer!);
      });
    };
    return file.cache.getFile(file.path, load, (opened) => SEGMENT_ENTRY_BYTES * opened.#segmentCount);
  }

  get #segmentCount(): number {
    return this.#segments.length / SEGMENT.bytes;
  }

  /** Null if the file has no such column. */
  column(name: string, type: SqlType): VortexColumn | null {
    const known = this.#columns.get(name);
    if (known) return known;
    const { path } = this.#source.file;
    return decoding(path, () => {
      const field = this.#struct.texts(STRUCT.names).indexOf(name);
      if (field < 0) return null;
      if (!isFloatArray(type) || type.dimension === undefined)
        throw unsupportedVortex(path, `Vortex for a column of ${typeName(type)}`);
      if (floatsInRow(this.#struct.tables(STRUCT.types)[field]!) !== type.dimension)
        throw damagedFile(path, `its column ${name} is not ${typeName(type)}`);
      const column = new VortexColumn(this.#source, type, type.dimension, this.#segmentsOf(field));
      this.#columns.set(name, column);
      return column;
    });
  }

  #segmentsOf(field: number): PlacedSegment[] {
    const { path } = this.#source.file;
    const placed: PlacedSegment[] = [];
    let firstRow = 0;
    // Layouts that shared children could otherwise be walked for ever.
    let visitsLeft = 16 * (this.#segmentCount + 1);
    const visit = (layout: FlatTable, isColumn: boolean): void => {
      if (visitsLeft-- === 0) throw new Error('its layout has more parts than its segments can fill');
      const kind = this.#layoutNames[layout.unsigned(LAYOUT.kind, 2)];
      const children = layout.tables(LAYOUT.children);
      if (kind === undefined) throw new Error('a layout names no kind');
      if (kind === 'vortex.chunked') {
        for (const child of children) visit(child, isColumn);
      } else if (kind === 'vortex.stats' || kind === 'vortex.zoned') {
        visit(children[0]!, isColumn);
      } else if (kind === 'vortex.struct' && !isColumn) {
        // A nullable struct's first child is its validity.
        visit(children[field + this.#struct.unsigned(STRUCT.isNullable, 1)]!, true);
      } else if (kind === 'vortex.flat' && isColumn) {
        const rowCount = layout.unsigned(LAYOUT.rowCount, 8);
        const extent = this.#extentOf(unsignedAt(layout.vector(LAYOUT.segments, 4), 0, 4));
        if (rowCount > 0) placed.push({ ...extent, firstRow, rowCount });
        firstRow += rowCount;
      } else {
        throw unsupportedVortex(
          path,
          `the Vortex layout ${JSON.stringify(kind)} for a ${isColumn ? 'column' : 'table'}`,
        );
      }
    };
    visit(this.#layout, false);
    if (firstRow !== this.rowCount) throw new Error(`a column has ${firstRow} rows instead of ${this.rowCount}`);
    return placed;
  }

  #extentOf(segment: number): Extent {
    const spec = section(this.#segments, segment * SEGMENT.bytes, SEGMENT.bytes);
    if (unsignedAt(spec, SEGMENT.transforms, 3) !== 0) throw transformedSegments(this.#source.file.path);
    return { offset: unsignedAt(spec, SEGMENT.offset, 8), length: unsignedAt(spec, SEGMENT.length, 4) };
  }
}

function transformedSegments(path: string): Error {
  return unsupportedVortex(path, 'compressed or encrypted Vortex segments');
}

/** Where the type, the layout and the footer lie. */
function locateMetadata(path: string, tail: Uint8Array): Extent[] {
  const end = tail.length - END_BYTES;
  if (bufferOf(tail.subarray(-MAGIC.length)).toString() !== MAGIC) throw new Error('it does not end as a Vortex file');
  const [version, length] = [unsignedAt(tail, end, 2), unsignedAt(tail, end + 2, 2)];
  if (version !== VERSION) throw unsupportedVortex(path, `version ${version} of Vortex's file format`);
  const postscript = new FlatTable(section(tail, end - length, length));
  return Object.values(POSTSCRIPT).map((field) => {
    const locator = postscript.table(field);
    if (locator.has(LOCATOR.compression) || locator.has(LOCATOR.encryption)) throw transformedSegments(path);
    return { offset: locator.unsigned(LOCATOR.offset, 8), length: locator.unsigned(LOCATOR.length, 4) };
  });
}

/** Null unless the type is a fixed-size list of floats. */
function floatsInRow(type: FlatTable): number | null {
  if (type.unsigned(TYPE.kind, 1) !== TYPE_KINDS.fixedSizeList) return null;
  const list = type.table(TYPE.details);
  const item = list.table(LIST.itemType);
  if (item.unsigned(TYPE.kind, 1) !== TYPE_KINDS.primitive) return null;
  return PRIMITIVE_NAMES[item.table(TYPE.details).unsigned(0, 1)] === 'f32' ? list.unsigned(LIST.size, 4) : null;
}
