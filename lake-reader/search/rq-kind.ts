import { GROUP_ROWS, INFINITE_RANK, PACK_SPARE_BYTES, SURVIVOR_BYTES } from '../../core/kernels/constants.ts';
import type { Address } from '../../core/kernels/kernels.ts';
import { codesOffset } from '../formats/ivf-file.ts';
import { checkRqListPrefix, decodeRqHeader, IVF_RQ_MAGIC, type RqHeader } from '../formats/ivf-rq.ts';
import { type Arena, Workspace } from './arena.ts';
import type { IndexKind, ListVisit, StoredList } from './index-kind.ts';
import { codesAddress, groupsOf, type Scan } from './scan.ts';

type RqVisit = ListVisit<RqHeader>;

/** Lists are bounded together up to this many rows, whose bounds then fit the processor's cache. */
const BATCH_ROWS = 65_536;
/** For a large k they take more, since a threshold from few rows would let many others be scored for nothing. */
const BATCH_ROWS_PER_HIT = 64;
const MOST_BATCH_ROWS = 2 ** 21;
/** Rows scored first for each one wanted, since the lowest bounds are not quite the lowest estimates. */
const FIRST_ROUND = 1.5;
/** Survivors gather across lists, so that their cache misses overlap, but not so long that the threshold goes stale. */
const SURVIVOR_BATCH = 256;

/**
 * IVF-RQ in two passes. The first bounds every row from its signs. The second scores the rows with the lowest bounds,
 * which brings the threshold close to its final value, and then whichever others can still reach it.
 */
export class RqKind implements IndexKind<RqHeader> {
  readonly name = 'ivf-rq';
  readonly magic = IVF_RQ_MAGIC;
  readonly decodeHeader = decodeRqHeader;
  readonly sifting = {
    groupBytes: ({ padded }: RqHeader): number => this.#arena.kernels.siftedGroupBytes(padded),
    write: (visit: RqVisit, target: Address): void => {
      const { address, count, allowedCount, header } = visit;
      const mask = this.#scan.maskOf(visit);
      this.#arena.kernels.siftRqList(codesAddress(address, count), count, mask, allowedCount, header.padded, target);
    },
  };
  readonly #arena: Arena;
  readonly #scan: Scan;
  readonly #storedSpace: Workspace;
  readonly #planSpace: Workspace;
  readonly #rotatedSpace: Workspace;
  readonly #querySpace: Workspace;
  readonly #boundSpace: Workspace;
  readonly #survivorSpace: Workspace;
  #plannedFor: RqHeader | null = null;
  #preparedSerial = 0;
  #query: Address = 0;

  constructor(arena: Arena, scan: Scan) {
    this.#arena = arena;
    this.#scan = scan;
    this.#storedSpace = new Workspace(arena);
    this.#planSpace = new Workspace(arena);
    this.#rotatedSpace = new Workspace(arena);
    this.#querySpace = new Workspace(arena);
    this.#boundSpace = new Workspace(arena);
    this.#survivorSpace = new Workspace(arena);
  }

  packedBytes({ padded, bits }: RqHeader, count: number): number {
    return groupsOf(count) * this.#arena.kernels.rqGroupBytes(padded, bits);
  }

  pack(header: RqHeader, list: StoredList, bytes: Uint8Array, rowNumbers: Address): void {
    checkRqListPrefix(header, bytes, list.count);
    const codes = bytes.subarray(codesOffset(header, list));
    const stored = this.#storedSpace.reserve(codes.length + PACK_SPARE_BYTES);
    this.#arena.bytes.set(codes, stored);
    // A zero vector's residual is its negated centroid, which makes its f_add this.
    const zeroVectorAdd = header.metric === 'cosine' ? -list.centroidSquare / 2 : Number.NaN;
    const target = codesAddress(rowNumbers, list.count);
    this.#arena.kernels.packRqList(target, stored, rowNumbers, list.count, header.padded, header.bits, zeroVectorAdd);
  }

  scan(visits: readonly RqVisit[]): void {
    for (let start = 0, end = 0; start < visits.length; start = end) {
      const { header } = visits[start]!;
      const mostRows = Math.min(Math.max(BATCH_ROWS, BATCH_ROWS_PER_HIT * this.#scan.top.missing), MOST_BATCH_ROWS);
      let rows = 0;
      while (end < visits.length && rows < mostRows && packedAlike(header, visits[end]!.header)) {
        rows += boundCount(visits[end++]!);
      }
      this.#prepareQuery(header);
      this.#scanBatch(visits.slice(start, end), rows);
    }
  }

  #scanBatch(visits: readonly RqVisit[], rows: number): void {
    const { top, bound } = this.#scan;
    const bounds = this.#boundSpace.reserve(rows * 4);
    // Bounds hold for true distances but rows rank by estimates, so only scoring every row is certain to lose none.
    const isSelective = 2 * top.missing < rows;
    const prunes = bound === 'statistical' && (top.threshold < INFINITE_RANK || isSelective);
    this.#bound(visits, bounds, prunes);
    if (prunes && isSelective && top.missing > 0) {
      const cutoff = this.#arena.kernels.cutoffFor(bounds, rows, Math.ceil(FIRST_ROUND * top.missing));
      this.#refine(visits, bounds, cutoff);
      top.tighten();
    }
    this.#refine(visits, bounds, Number.POSITIVE_INFINITY);
  }

  #bound(visits: readonly RqVisit[], firstBound: Address, prunes: boolean): void {
    const { boundRqList, skipBounds } = this.#arena.kernels;
    let bounds = firstBound;
    for (const visit of visits) {
      const { sifted, centroidDistance } = visit;
      const count = boundedRows(visit);
      const mask = sifted ? 0 : this.#scan.maskOf(visit);
      const list = sifted || codesAddress(visit.address, count);
      if (prunes) boundRqList(this.#query, list, count, mask, this.#listTerm(visit), centroidDistance, bounds);
      else skipBounds(count, mask, bounds);
      bounds += boundCount(visit) * 4;
    }
  }

  #refine(visits: readonly RqVisit[], firstBound: Address, cutoff: number): void {
    const { measure, top } = this.#scan;
    const { bits } = visits[0]!.header;
    const longest = visits.reduce((rows, visit) => Math.max(rows, visit.count), 0);
    const survivors = this.#survivorSpace.reserve((SURVIVOR_BATCH + longest) * SURVIVOR_BYTES);
    let bounds = firstBound;
    let taken = 0;
    for (const visit of visits) {
      taken += this.#arena.kernels.takeSurvivors(
        measure,
        this.#query,
        visit.source,
        codesAddress(visit.address, visit.count),
        visit.count,
        visit.sifted,
        boundedRows(visit),
        bits,
        this.#listTerm(visit),
        bounds,
        cutoff,
        top.threshold,
        survivors + taken * SURVIVOR_BYTES,
      );
      bounds += boundCount(visit) * 4;
      if (taken >= SURVIVOR_BATCH) {
        this.#score(survivors, taken, bits);
        taken = 0;
      }
    }
    this.#score(survivors, taken, bits);
  }

  #score(survivors: Address, count: number, bits: number): void {
    const scan = this.#scan;
    const { scoreSurvivors } = this.#arena.kernels;
    const candidates = scan.reserveCandidates(count);
    scan.collect(
      candidates,
      scoreSurvivors(scan.measure, this.#query, survivors, count, bits, scan.top.threshold, candidates),
    );
  }

  /** The part of an estimate that depends on the centroid c alone: |q-c|^2, half of that, or -<q,c>. */
  #listTerm({ header, centroidDistance, centroidSquare }: RqVisit): number {
    if (header.metric === 'l2') return centroidDistance;
    if (header.metric === 'cosine') return centroidDistance / 2;
    return (centroidDistance - centroidSquare - this.#scan.querySquare) / 2;
  }

  #prepareQuery(header: RqHeader): void {
    const { kernels } = this.#arena;
    const { dimension, padded } = header;
    const isPlanned = this.#plannedFor !== null && rotateAlike(this.#plannedFor, header);
    if (isPlanned && this.#preparedSerial === this.#scan.serial) return;
    const plan = this.#planSpace.reserve(kernels.rotationBytes(padded));
    if (!isPlanned) kernels.planRotation(plan, dimension, padded, header.seed);
    this.#plannedFor = header;

    const rotated = this.#rotatedSpace.reserve(2 * padded * 4);
    this.#query = this.#querySpace.reserve(kernels.rqQueryBytes(padded));
    this.#arena.bytes.copyWithin(rotated, this.#scan.indexQuery, this.#scan.indexQuery + dimension * 4);
    this.#arena.bytes.fill(0, rotated + dimension * 4, rotated + padded * 4);
    kernels.rotate(plan, padded, rotated, rotated + padded * 4);
    kernels.prepareRqQuery(this.#query, rotated, padded);
    this.#preparedSerial = this.#scan.serial;
  }
}

function rotateAlike(a: RqHeader, b: RqHeader): boolean {
  return a === b || (a.dimension === b.dimension && a.seed === b.seed);
}

function packedAlike(a: RqHeader, b: RqHeader): boolean {
  return a.bits === b.bits && rotateAlike(a, b);
}

function boundedRows({ sifted, allowedCount, count }: RqVisit): number {
  return sifted ? allowedCount : count;
}

function boundCount(visit: RqVisit): number {
  return groupsOf(boundedRows(visit)) * GROUP_ROWS;
}
