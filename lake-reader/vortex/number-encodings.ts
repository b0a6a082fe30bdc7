import { addHighBits, BLOCK_VALUES, unpack, WORD_BYTES } from './fastlanes.ts';
import { openPatches } from './patches.ts';
import type { ArrayNode, Encoding, ReadRows } from './segment.ts';
import { allocate, discard, type Items, integerType, itemsOf, scalarNumber } from './values.ts';

// The encodings of numbers and booleans. Each names the tags of its metadata.

async function primitive(node: ArrayNode): Promise<ReadRows> {
  const { width } = node.type;
  return node.withValidity(0, async (start, end) => ({
    items: itemsOf(width, await node.bytes(start * width, end * width)),
    nulls: null,
  }));
}

async function bool(node: ArrayNode): Promise<ReadRows> {
  const TAG = { offset: 1 };
  const offset = node.metadata().number(TAG.offset);
  return node.withValidity(0, async (start, end) => {
    const bits = await node.bytes(Math.floor((offset + start) / 8), Math.ceil((offset + end) / 8));
    const items = new Uint8Array(end - start);
    for (let at = 0, bit = (offset + start) % 8; at < items.length; at++, bit++)
      items[at] = (bits[bit >> 3]! >> (bit & 7)) & 1;
    return { items, nulls: null };
  });
}

async function bitPacked(node: ArrayNode): Promise<ReadRows> {
  const TAG = { bits: 1, offset: 2, patches: 3 };
  const metadata = node.metadata();
  const [bits, offset] = [metadata.number(TAG.bits), metadata.number(TAG.offset)];
  if (offset >= BLOCK_VALUES) throw new Error('packed values start beyond their first block');
  const patches = await openPatches(node, TAG.patches, 0, node.type);
  return node.withValidity(patches.childCount, async (start, end) => {
    const [first, last] = [Math.floor((offset + start) / BLOCK_VALUES), Math.ceil((offset + end) / BLOCK_VALUES)];
    const packed = await node.bytes(first * bits * WORD_BYTES, last * bits * WORD_BYTES);
    const skipped = (offset + start) % BLOCK_VALUES;
    const items = unpack(packed, node.type.width, bits, skipped, skipped + end - start);
    discard(packed);
    patches.apply(items, start);
    return { items, nulls: null };
  });
}

/** An encoding whose first child has the node's type, and is changed in place. */
async function transformed(node: ArrayNode, change: (items: Items, start: number) => void): Promise<ReadRows> {
  const encoded = await node.child(0);
  return async (start, end) => {
    const values = await encoded(start, end);
    change(values.items, start);
    return values;
  };
}

async function frameOfReference(node: ArrayNode): Promise<ReadRows> {
  const reference = scalarNumber(node.metadata());
  return transformed(node, (items) => {
    for (let at = 0; at < items.length; at++) items[at]! += reference;
  });
}

function zigzag(node: ArrayNode): Promise<ReadRows> {
  return transformed(node, (items) => {
    for (let at = 0; at < items.length; at++) items[at] = (items[at]! >>> 1) ^ -(items[at]! & 1);
  });
}

async function sequence(node: ArrayNode): Promise<ReadRows> {
  const TAG = { base: 1, step: 2 };
  const [base, step] = [TAG.base, TAG.step].map((tag) => scalarNumber(node.metadata().message(tag)));
  return async (start, end) => ({
    items: allocate(node.type.width, end - start).map((_, at) => base! + (start + at) * step!),
    nulls: null,
  });
}

/** Floats that were decimals: an integer times two powers of ten, with each product rounded to a float. */
async function alp(node: ArrayNode): Promise<ReadRows> {
  const TAG = { divisorDigits: 1, factorDigits: 2, patches: 3 };
  const [down, up] = [TAG.divisorDigits, TAG.factorDigits].map((tag) => node.metadata().number(tag));
  if (node.type.width !== 4 || Math.max(down!, up!) > 10) throw new Error('an ALP array does not hold floats');
  const [factor, inverse] = [Math.fround(10 ** up!), Math.fround(1 / 10 ** down!)];
  const patches = await openPatches(node, TAG.patches, 1, node.type);
  return transformed(node, (items, start) => {
    scale(items as Int32Array, factor, inverse);
    patches.apply(items, start);
  });
}

function scale(integers: Int32Array, factor: number, inverse: number): void {
  const floats = new Float32Array(integers.buffer, integers.byteOffset, integers.length);
  for (let at = 0; at < floats.length; at++) floats[at] = Math.fround(Math.fround(integers[at]!) * factor) * inverse;
}

/** Other floats: the high bits come from a dictionary of at most eight entries, and the low ones are stored. */
async function alpRealDoubles(node: ArrayNode): Promise<ReadRows> {
  const TAG = { lowBits: 1, dictionary: 3, codeType: 4, patches: 5 };
  const metadata = node.metadata();
  const [lowBits, codeType] = [metadata.number(TAG.lowBits), integerType(metadata.number(TAG.codeType))];
  const dictionary = new Uint16Array(8);
  dictionary.set(metadata.numbers(TAG.dictionary));
  if (node.type.width !== 4 || codeType.width !== 2 || lowBits > 31)
    throw new Error('an ALP-RD array does not hold floats');
  const [readCodes, readLow, patches] = await Promise.all([
    node.child(0, codeType),
    node.child(1),
    openPatches(node, TAG.patches, 2, codeType),
  ]);
  return async (start, end) => {
    const [high, low] = await Promise.all([readCodes(start, end), readLow(start, end)]);
    addHighBits(low.items, high.items, dictionary, lowBits);
    discard(high.items);
    patches.apply(low.items, start, lowBits);
    return { items: low.items, nulls: high.nulls };
  };
}

export const NUMBER_ENCODINGS: Readonly<Record<string, Encoding>> = {
  'vortex.primitive': primitive,
  'vortex.bytebool': primitive,
  'vortex.bool': bool,
  'fastlanes.bitpacked': bitPacked,
  'fastlanes.for': frameOfReference,
  'vortex.zigzag': zigzag,
  'vortex.sequence': sequence,
  'vortex.alp': alp,
  'vortex.alprd': alpRealDoubles,
};
