import type { ViewFile } from '../scan/bucket-view.ts';
import { lastStartingBy } from '../scan/fetch.ts';
import { gainOfRow, nextWindow, type Scorer, type Window } from './scorer.ts';
import type { TermSearching } from './word-counts.ts';

/** Scores rows that a scan or a vector search has found. */
export class RowScores {
  readonly #searching: TermSearching;
  readonly #scorer: Scorer;
  /** The first windows of each file, as far as rows have been asked for. */
  readonly #windows = new Map<ViewFile, Window[]>();

  constructor(searching: TermSearching, scorer: Scorer) {
    this.#searching = searching;
    this.#scorer = scorer;
  }

  async at(addresses: Float64Array): Promise<Float32Array> {
    const scores = new Float32Array(addresses.length);
    for (let at = 0; at < addresses.length; ) {
      const { window, base } = await this.#windowAt(addresses[at]!);
      for (; addresses[at]! >= base + window.start && addresses[at]! < base + window.end; at++) {
        let sum = 0;
        for (const list of window.lists) sum += gainOfRow(list, addresses[at]! - base);
        scores[at] = sum;
      }
    }
    return scores;
  }

  /** `base` is the address of the first row of the window's file. */
  async #windowAt(address: number): Promise<Readonly<{ window: Window; base: number }>> {
    const { lake, views, stats } = this.#searching;
    const { view, firstRow } = lastStartingBy(views, address);
    const holder = lastStartingBy(view.files, address - firstRow);
    const base = firstRow + holder.firstRow;
    const source = { lake, table: view.table, file: holder.file, stats };
    const windows = this.#windows.get(holder) ?? this.#windows.set(holder, []).get(holder)!;
    while (base + (windows.at(-1)?.end ?? 0) <= address)
      windows.push(await nextWindow(source, this.#scorer, windows.at(-1) ?? null));
    return { window: windows.find(({ end }) => address < base + end)!, base };
  }
}
