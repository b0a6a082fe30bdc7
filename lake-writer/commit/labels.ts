import { GrebeError } from '../../core/errors.ts';

/** What a writer says of a write, such as the name and version of the model that made its values. */
export type Labels = Readonly<Record<string, string>>;

/** Each set of labels, with the snapshots that were given it. */
export type LabelledWrites = readonly (readonly [labels: Labels, snapshotIds: readonly number[]])[];

const PROPERTY_PREFIX = 'grebe.label.';
const LABEL = /^\s*([\w.-]+)\s*=\s*(\P{Cc}*?)\s*$/u;
/** Every later snapshot repeats them for as long as their files live. */
const MOST_CHARACTERS = 1024;

export const LABELS_FORM = `name=value pairs with commas between them, in at most ${MOST_CHARACTERS} characters`;

/** Undefined unless the text has `LABELS_FORM`. */
export function parseLabels(text: string): Labels | undefined {
  if (text.length > MOST_CHARACTERS) return undefined;
  const pairs = text.trim() === '' ? [] : text.split(',').map((pair) => LABEL.exec(pair)?.slice(1));
  if (pairs.includes(undefined)) return undefined;
  const labels: Labels = Object.fromEntries((pairs as string[][]).sort(([a], [b]) => (a! < b! ? -1 : 1)));
  return Object.keys(labels).length === pairs.length ? labels : undefined;
}

export function requireLabels(text = ''): Labels {
  const labels = parseLabels(text);
  if (labels) return labels;
  throw new GrebeError('INVALID_ARGUMENT', `The labels cannot be read. Give ${LABELS_FORM}, each name once.`);
}

export function labelProperties(labels: Labels): Record<string, string> {
  return Object.fromEntries(Object.entries(labels).map(([name, value]) => [PROPERTY_PREFIX + name, value]));
}

/** With the labels of a new snapshot, and without the snapshots of which no file is left. */
export function labelledWritesAfter(
  writes: LabelledWrites,
  labels: Labels,
  snapshotId: number,
  isLive: (snapshotId: number) => boolean,
): LabelledWrites {
  const idsByLabels = new Map(writes.map(([each, ids]) => [JSON.stringify(each), ids]));
  const key = JSON.stringify(labels);
  if (key !== '{}') idsByLabels.set(key, [...(idsByLabels.get(key) ?? []), snapshotId]);
  return [...idsByLabels]
    .map(([text, ids]) => [JSON.parse(text), ids.filter(isLive)] as const)
    .filter(([, ids]) => ids.length > 0);
}
