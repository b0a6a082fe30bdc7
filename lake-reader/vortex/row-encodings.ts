import { BLOCK_VALUES } from './fastlanes.ts';
import { firstAtOrAfter, heldPositions, patchedRows } from './patches.ts';
import { Message } from './protobuf.ts';
import type { ArrayNode, Encoding, ReadRows } from './segment.ts';
import { concatenate, gather, integerType, PRIMITIVE_NAMES, repeated, rowOf, scalarRow, strideOf } from './values.ts';

// The encodings that arrange rows of any type, whole lists included. Each names the tags of its metadata.

async function fixedSizeList(node: ArrayNode): Promise<ReadRows> {
  const { width, listSize } = node.type;
  if (listSize === undefined) throw new Error('a list lies where a number belongs');
  const items = await node.child(0, { width }, node.length * listSize);
  return node.withValidity(1, (start, end) => items(start * listSize, end * listSize));
}

async function withMask(node: ArrayNode): Promise<ReadRows> {
  return node.withValidity(1, await node.child(0));
}

async function constant(node: ArrayNode): Promise<ReadRows> {
  const row = scalarRow(node.type, new Message(await node.bytes()));
  return async (start, end) => repeated(node.type, row, end - start);
}

/** A constant with exceptions. They may be most rows, as when the constant is NULL, so their values are not held. */
async function sparse(node: ArrayNode): Promise<ReadRows> {
  const TAG = { patches: 1 };
  const [fill, rows] = await Promise.all([constant(node), patchedRows(node, node.metadata().message(TAG.patches), 0)]);
  const exceptions = await node.child(1, node.type, rows.length);
  const stride = strideOf(node.type);
  return async (start, end) => {
    const [first, last] = [firstAtOrAfter(rows, start), firstAtOrAfter(rows, end)];
    const [filled, found] = await Promise.all([fill(start, end), exceptions(first, last)]);
    const { items } = filled;
    const nulls = filled.nulls ?? (found.nulls && new Uint8Array(items.length));
    for (let at = 0; at < last - first; at++) {
      const place = (rows[first + at]! - start) * stride;
      if (stride === 1) {
        items[place] = found.items[at]!;
        if (nulls) nulls[place] = found.nulls?.[at] ?? 0;
      } else {
        items.set(rowOf(found.items, at, stride), place);
        if (found.nulls) nulls!.set(rowOf(found.nulls, at, stride), place);
        else nulls?.fill(0, place, place + stride);
      }
    }
    return { items, nulls };
  };
}

async function dictionary(node: ArrayNode): Promise<ReadRows> {
  const TAG = { valueCount: 1, codeType: 2 };
  const metadata = node.metadata();
  const [codes, values] = await Promise.all([
    node.child(0, integerType(metadata.number(TAG.codeType))),
    node.held(1, node.type, metadata.number(TAG.valueCount)),
  ]);
  return async (start, end) => gather(node.type, values, await codes(start, end));
}

async function runEnd(node: ArrayNode): Promise<ReadRows> {
  const TAG = { endType: 1, runCount: 2, offset: 3 };
  const metadata = node.metadata();
  const runCount = metadata.number(TAG.runCount);
  const [ends, values] = await Promise.all([
    heldPositions(node, 0, metadata.number(TAG.endType), runCount, metadata.number(TAG.offset)),
    node.held(1, node.type, runCount),
  ]);
  return async (start, end) => {
    const runs = new Int32Array(end - start);
    for (let row = start, run = firstAtOrAfter(ends, start + 1); row < end; row++) {
      while (run < runCount && ends[run]! <= row) run++;
      runs[row - start] = run;
    }
    return gather(node.type, values, { items: runs, nulls: null });
  };
}

/** Each row has the number of its run within its block, and each block the number of its first run. */
async function runLength(node: ArrayNode): Promise<ReadRows> {
  const TAG = { runCount: 1, rowCount: 2, runType: 3, blockCount: 4, firstRunType: 5, offset: 6 };
  const metadata = node.metadata();
  const offset = metadata.number(TAG.offset);
  const [values, runsInBlocks, firstRuns] = await Promise.all([
    node.held(0, node.type, metadata.number(TAG.runCount)),
    node.child(1, integerType(metadata.number(TAG.runType)), metadata.number(TAG.rowCount)),
    heldPositions(node, 2, metadata.number(TAG.firstRunType), metadata.number(TAG.blockCount), 0),
  ]);
  if (firstRuns.length * BLOCK_VALUES < offset + node.length) throw new Error('runs do not cover their array');
  return async (start, end) => {
    const { items, nulls } = await runsInBlocks(offset + start, offset + end);
    const runs = new Int32Array(items);
    for (let at = 0; at < runs.length; at++) {
      const block = Math.floor((offset + start + at) / BLOCK_VALUES);
      const first = firstRuns[block]! - firstRuns[0]!;
      // A block of one run may have any numbers in its rows.
      const isOneRun = (firstRuns[block + 1] ?? firstRuns[0]! + values.items.length) === firstRuns[block]! + 1;
      runs[at] = isOneRun ? first : first + runs[at]!;
    }
    return gather(node.type, values, { items: runs, nulls });
  };
}

async function chunked(node: ArrayNode): Promise<ReadRows> {
  const bounds = await heldPositions(node, 0, PRIMITIVE_NAMES.indexOf('u64'), node.childCount, 0);
  const chunks = await Promise.all(
    Array.from(bounds.subarray(1), async (end, at) => {
      const start = bounds[at]!;
      return { start, end, read: await node.child(at + 1, node.type, end - start) };
    }),
  );
  return async (start, end) => {
    const parts = chunks
      .filter((chunk) => chunk.start < end && chunk.end > start)
      .map((chunk) => chunk.read(Math.max(start - chunk.start, 0), Math.min(end, chunk.end) - chunk.start));
    return concatenate(node.type, await Promise.all(parts));
  };
}

export const ROW_ENCODINGS: Readonly<Record<string, Encoding>> = {
  'vortex.fixed_size_list': fixedSizeList,
  'vortex.masked': withMask,
  'vortex.constant': constant,
  'vortex.sparse': sparse,
  'vortex.dict': dictionary,
  'vortex.runend': runEnd,
  'fastlanes.rle': runLength,
  'vortex.chunked': chunked,
};
