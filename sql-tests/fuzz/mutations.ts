import { seededRandom } from '../../core/random.ts';

export class Random {
  readonly #next: () => number;

  constructor(seed: number) {
    this.#next = seededRandom(seed);
  }

  below(limit: number): number {
    return Math.floor(this.#next() * limit);
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)]!;
  }
}

/** What breaks a count, a length or an offset. */
const EDGES = [0n, 1n, -1n, -2n, 63n, 127n, 128n, 255n, 0x7fffn, 0xffffn, 0x7fc00000n, 0x7f800000n].concat(
  [20n, 24n, 26n, 27n, 28n, 29n, 30n, 31n, 32n, 40n, 53n, 63n].flatMap((bits) => [2n ** bits - 1n, 2n ** bits]),
);

function edgeInteger(random: Random): Uint8Array {
  const bytes = new Uint8Array(BigInt64Array.of(random.pick(EDGES)).buffer).subarray(0, random.pick([1, 2, 4, 4, 8]));
  return random.below(4) === 0 ? bytes.reverse() : bytes;
}

/** As Avro, Thrift and Protobuf write integers, zigzag or not. */
function edgeVarint(random: Random): Uint8Array {
  const bytes = [];
  let rest = BigInt.asUintN(64, random.pick(EDGES) << BigInt(random.below(2)));
  for (; rest >= 0x80n; rest >>= 7n) bytes.push(Number(rest & 0x7fn) | 0x80);
  return Uint8Array.of(...bytes, Number(rest));
}

function spliced(bytes: Uint8Array, at: number, removed: number, added: ArrayLike<number> = []): Uint8Array {
  return Buffer.concat([bytes.subarray(0, at), Uint8Array.from(added), bytes.subarray(at + removed)]);
}

function overwritten(bytes: Uint8Array, at: number, patch: ArrayLike<number>): Uint8Array {
  return spliced(bytes, at, patch.length, patch).subarray(0, bytes.length);
}

function someOf(bytes: Uint8Array, random: Random): Uint8Array {
  return bytes.subarray(random.below(bytes.length)).subarray(0, 1 + random.below(64));
}

type Edit = (bytes: Uint8Array, at: number, random: Random) => Uint8Array;

const IN_PLACE: readonly Edit[] = [
  (bytes, at, random) => overwritten(bytes, at, [bytes[at]! ^ (1 << random.below(8))]),
  (bytes, at, random) => overwritten(bytes, at, [bytes[at]! + random.pick([-2, -1, 1, 2])]),
  (bytes, at, random) => overwritten(bytes, at, [random.below(256)]),
  (bytes, at, random) => overwritten(bytes, at, edgeInteger(random)),
  (bytes, at, random) => overwritten(bytes, at & ~3, edgeInteger(random)),
  (bytes, at, random) => overwritten(bytes, at, edgeVarint(random)),
  (bytes, at, random) => overwritten(bytes, at, someOf(bytes, random)),
  (bytes, at, random) => overwritten(bytes, at, Buffer.alloc(random.pick([4, 16, 512]), random.pick([0, 0x80, 0xff]))),
];

const RESIZING: readonly Edit[] = [
  (bytes, at) => bytes.subarray(0, at),
  (bytes, at, random) => spliced(bytes, at, 1 + random.below(8)),
  (bytes, at, random) => spliced(bytes, at, 0, someOf(bytes, random)),
  (bytes, at, random) => spliced(bytes, at, 1, edgeVarint(random)),
  (bytes, at, random) => spliced(bytes, at, 1, edgeVarint(random)),
];

/** Formats keep their structure at either end, so half of the edits go there. */
function placeIn(length: number, random: Random): number {
  const near = random.below(Math.min(length, random.pick([32, 256, 2048])));
  return random.pick([near, length - 1 - near, random.below(length), random.below(length)]);
}

/** A copy with a few edits. */
export function mutateBytes(sound: Uint8Array, random: Random, { keepsLength = false } = {}): Uint8Array {
  let bytes = sound;
  for (let left = random.pick([1, 1, 1, 2, 3]); left > 0; left--) {
    const edits = keepsLength || random.below(4) > 0 ? IN_PLACE : RESIZING;
    bytes = random.pick(edits)(bytes, placeIn(bytes.length, random), random);
  }
  return bytes;
}

/** Quoted text, a number, a word or a symbol, with the spaces that follow. */
const PIECE = /(?:'[^']*'|"[^"]*"|-?\d[\d.]*|\w+|\S)\s*/gu;

export function piecesOf(text: string): string[] {
  return text.match(PIECE) ?? [];
}

/** Words, numbers, quoted texts and symbols differ in this. Swapping like for like gets an input past the grammar. */
function classOf(piece: string): number {
  return [/^-?\d/, /^['"]/, /^[A-Z]/, /^\w/].findIndex((pattern) => pattern.test(piece));
}

/** For SQL and JSON: pieces are dropped, repeated or swapped, or replaced from the text itself or from `vocabulary`. */
export function mutateText(sound: string, random: Random, vocabulary: readonly string[]): Uint8Array {
  const pieces = piecesOf(sound);
  for (let left = random.pick([1, 1, 1, 2, 3]); left > 0 && pieces.length > 0; left--) {
    const at = random.below(pieces.length);
    const source = random.pick([pieces, vocabulary, vocabulary]);
    const others = Array.from({ length: 12 }, () => `${random.pick(source)} `);
    const alike = others.find((other) => classOf(other) === classOf(pieces[at]!)) ?? others[0]!;
    const run = pieces.slice(random.below(pieces.length)).slice(0, 1 + random.below(6));
    const [removed, ...added] = random.pick<[number, ...string[]]>([
      [1, alike],
      [1, alike],
      [1, alike],
      [1, others[0]!],
      [0, others[0]!],
      [0, ...run],
      [1],
      [random.pick([2, 3, pieces.length])],
    ]);
    pieces.splice(at, removed, ...added);
  }
  const bytes = Buffer.from(pieces.join(''));
  return random.below(10) === 0 ? mutateBytes(bytes, random) : bytes;
}
