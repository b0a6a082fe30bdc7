import type { IvfHeader } from '../formats/ivf-file.ts';
import type { Load } from '../loads.ts';
import type { ListVisit } from './index-kind.ts';
import type { Probe } from './probe.ts';
import { STABLE_K } from './probe-width.ts';
import type { Scan } from './scan.ts';
import { TopK } from './top-k.ts';

/**
 * One index's part in a range search. It probes in rounds, each half as wide again, until a round yields nothing.
 * It selects its own hits: under a threshold shared with other sources, where it stops would depend on the cluster.
 */
export class RangeProbe {
  readonly probe: Probe;
  readonly top = new TopK();
  readonly #scan: Scan;
  /** Whether the first round is as wide as a search for the nearest rows would be. */
  readonly #startsWideEnough: boolean;
  /** A Top-K owes K rows if K are in the range, wherever they lie. */
  readonly #owesRows: boolean;
  #before: Readonly<{ size: number; threshold: number; tooNear: number }>;

  constructor(probe: Probe, scan: Scan, widthK: number) {
    this.probe = probe;
    this.#scan = scan;
    this.#startsWideEnough = widthK <= STABLE_K;
    this.#owesRows = Number.isFinite(widthK);
    this.top.reset(Math.max(widthK, STABLE_K), null, scan.ranks);
    this.#before = { size: 0, threshold: this.top.threshold, tooNear: 0 };
  }

  /** Scans the round's resident lists, and adds a load for each of the others. */
  scanRound(loads: Load[]): void {
    const visits: ListVisit<IvfHeader>[] = [];
    const unread: Load[] = [];
    this.probe.visitLists(visits, unread);
    this.#scan.into(this.top, () => this.probe.index.kind.scan(visits));
    for (const { bytes, fetch } of unread) {
      loads.push({ bytes, fetch: () => fetch().then((step) => () => this.#scan.into(this.top, step)) });
    }
  }

  /** Whether another round is due, once the last one's loads have run. */
  advance(): boolean {
    const { top } = this;
    top.tighten();
    // The range then cuts nothing off the nearest rows, so this was an ordinary search.
    if (this.#startsWideEnough && top.missing === 0 && top.tooNear === 0) return false;
    const { size, threshold, tooNear } = top;
    const before = this.#before;
    this.#before = { size, threshold, tooNear };
    // Rows that are too near count as well: they show that the range is still ahead.
    const yielded = size > before.size || threshold < before.threshold || tooNear > before.tooNear;
    return (yielded || (this.#owesRows && top.missing > 0)) && this.probe.extend();
  }
}
