import { GrebeError } from './errors.ts';

/** How much farther than the last list of the basic width a centroid may lie for its list to be probed too. */
export const PROBE_MARGIN_OPTION = 'grebe.probe-margin';
/** Text embeddings need 0.05 for a recall@100 of 0.96 with little to spare. */
export const DEFAULT_PROBE_MARGIN = 0.06;

/** From the text of a table's option, if it has one. */
export function probeMarginOf(text: string | undefined): number {
  if (text === undefined) return DEFAULT_PROBE_MARGIN;
  if (/^\s*(0?\.\d+|0|1(\.0+)?)\s*$/.test(text)) return Number(text);
  throw new GrebeError('INVALID_OPTION', `Option '${PROBE_MARGIN_OPTION}' is '${text}'. Use a number from 0 to 1.`);
}
