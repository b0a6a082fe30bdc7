import { GrebeError } from '../core/errors.ts';
import { PROBE_MARGIN_OPTION, probeMarginOf } from '../core/probe-margin.ts';
import type { DistanceCall } from './distance-calls.ts';
import type { PruningBound, Scan, TableInfo, VectorIndexInfo } from './plan.ts';

/** What the query asked for. Null leaves the choice to the table's options. */
export type SearchSettings = Readonly<{
  useIndex: boolean;
  nprobe: number | null;
  /** DiskANN's. */
  searchList?: number | null;
  refineFactor: number | null;
  bound: PruningBound;
  /** Set if the others were chosen to reach it. */
  recallTarget?: number;
  /** The query itself spells out three phases, so the cost model need not choose. */
  fetchesLate?: boolean;
}>;

/** The settings for one search of a plan. */
export type SettingsFor = (scan: Scan, distance: DistanceCall, k: number) => SearchSettings;

/** A graph has no lists. Each probe buys this many places in its search list, so that one setting widens every kind. */
const PLACES_PER_PROBE = 16;

/** The lists to probe, or the size of a DiskANN index's search list. */
export function probeCount(settings: SearchSettings, table: TableInfo, index: VectorIndexInfo): number | null {
  const { nprobe, searchList } = settings;
  if (index.type !== 'diskann') return nprobe ?? numberOption(table, index, ['nprobe']);
  return searchList ?? (nprobe === null ? numberOption(table, index, ['l_search']) : nprobe * PLACES_PER_PROBE);
}

export function probeMargin(table: TableInfo): number {
  return probeMarginOf(table.options.get(PROBE_MARGIN_OPTION));
}

/** How many candidates to re-rank for each row wanted; 0 for no re-ranking. */
export function refineFactor(settings: SearchSettings, table: TableInfo, index: VectorIndexInfo): number {
  return settings.refineFactor ?? numberOption(table, index, REFINE_NAMES) ?? 0;
}

const REFINE_NAMES = ['refine_factor', 'refine-factor', 'rerank_factor', 'rerank-factor'];

/** As upstream reads them: an option for the column beats one for the table, and one for the index type a general one. */
function numberOption(table: TableInfo, index: VectorIndexInfo, names: readonly string[]): number | null {
  for (const scope of [`fields.${index.column}.`, '']) {
    for (const family of [`${index.type}.`, 'ivf.', '']) {
      for (const name of names) {
        const text = table.options.get(scope + family + name);
        if (text === undefined) continue;
        if (/^\s*[1-9]\d*\s*$/.test(text)) return Number(text);
        const problem = `Option '${scope}${family}${name}' of ${table.name} is '${text}'`;
        throw new GrebeError('INVALID_SETTING', `${problem}. Change it to a whole number, 1 or more.`);
      }
    }
  }
  return null;
}
