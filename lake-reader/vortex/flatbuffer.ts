import { bufferOf, section, viewOf } from '../formats/bytes.ts';

/** A FlatBuffers table, with fields by their position in the schema. Unlike the library's reader it checks every offset. */
export class FlatTable {
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  readonly #at: number;

  /** The table that the offset at `pointer` leads to: by default the root. */
  constructor(bytes: Uint8Array, pointer = 0) {
    this.#bytes = bytes;
    this.#view = viewOf(bytes);
    this.#at = this.#follow(pointer);
  }

  /** 0 if the field is absent. */
  unsigned(field: number, width: 1 | 2 | 4 | 8): number {
    const at = this.#locate(field);
    return at === 0 ? 0 : unsignedAt(this.#bytes, at, width);
  }

  has(field: number): boolean {
    return this.#locate(field) !== 0;
  }

  table(field: number): FlatTable {
    if (!this.has(field)) throw new Error('its metadata lacks a required part');
    return new FlatTable(this.#bytes, this.#locate(field));
  }

  /** The bytes of a vector of structs or numbers; none if it is absent. */
  vector(field: number, itemBytes = 1): Uint8Array {
    if (!this.has(field)) return new Uint8Array(0);
    const start = this.#follow(this.#locate(field));
    return section(this.#bytes, start + 4, itemBytes * this.#view.getUint32(start, true));
  }

  text(field: number): string {
    return bufferOf(this.vector(field)).toString();
  }

  tables(field: number): FlatTable[] {
    return this.#pointers(field).map((pointer) => new FlatTable(this.#bytes, pointer));
  }

  texts(field: number): string[] {
    return this.#pointers(field).map((pointer) => {
      const start = this.#follow(pointer);
      return bufferOf(section(this.#bytes, start + 4, this.#view.getUint32(start, true))).toString();
    });
  }

  #pointers(field: number): number[] {
    const { byteOffset, length } = this.vector(field, 4);
    return Array.from({ length: length / 4 }, (_, at) => byteOffset - this.#bytes.byteOffset + 4 * at);
  }

  #follow(pointer: number): number {
    return pointer + this.#view.getUint32(pointer, true);
  }

  #locate(field: number): number {
    const slots = this.#at - this.#view.getInt32(this.#at, true);
    const slot = 4 + 2 * field;
    const offset = slot < this.#view.getUint16(slots, true) ? this.#view.getUint16(slots + slot, true) : 0;
    return offset && this.#at + offset;
  }
}

export function unsignedAt(bytes: Uint8Array, at: number, width: number): number {
  return section(bytes, at, width).reduceRight((value, byte) => value * 256 + byte, 0);
}
