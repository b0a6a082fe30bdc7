import { GrebeError } from '../errors.ts';

// Finds values in JSON as stretches of its text. Parsed objects would round long numbers and reorder numeric keys.

const STRING_OR_SPACE = /("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g;
const STRING_OR_PUNCTUATION = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},:]/g;

/** The text without spaces between its tokens; null if it is not JSON. The other functions take this form. */
export function compactJson(text: string): string | null {
  try {
    JSON.parse(text);
  } catch {
    return null;
  }
  return text.replace(STRING_OR_SPACE, '$1');
}

/** An array's elements, or an object's keys and values in turn. */
export function jsonMembers(container: string): string[] {
  const members: string[] = [];
  let [depth, start] = [0, 1];
  for (const { 0: token, index } of container.matchAll(STRING_OR_PUNCTUATION)) {
    if (token === '[' || token === '{') depth++;
    else if (token[0] !== '"' && depth === 1 && index > start) {
      members.push(container.slice(start, index));
      start = index + 1;
    }
    if (token === ']' || token === '}') depth--;
  }
  return members;
}

/** A null `key` or `index` is a wildcard. A negative index counts from the end. */
type Step = Readonly<{ key: string | null } | { index: number | null }>;

const STEP = /\.(?:(\*)|("(?:[^"\\]|\\.)*")|([^.[\]"*]+))|\.?\[(?:(\*)|(-?\d+)|last(?:-(\d+))?)\]/gy;

function readPath(path: string): Step[] {
  const matches = [...path.slice(1).matchAll(STEP)];
  const isWhole = `$${matches.map(([text]) => text).join('')}` === path;
  if (!isWhole || matches.some(([, , quoted]) => quoted && compactJson(quoted) === null)) {
    throw new GrebeError('INVALID_ARGUMENT', `'${path}' is not a JSON path. Write one such as $.a[0] or $."a b".`);
  }
  return matches.map(([, anyKey, quoted, key, anyIndex, index, beforeLast = '0']) => {
    if (anyKey || quoted || key) return { key: quoted ? (JSON.parse(quoted) as string) : (key ?? null) };
    return { index: anyIndex ? null : index ? Number(index) : -1 - Number(beforeLast) };
  });
}

function follow(json: string, step: Step): string[] {
  // As in Doris, a key after an array gathers that key's values from the objects in it.
  if (json[0] === '[' && 'key' in step && step.key !== null) {
    const values = jsonMembers(json).flatMap((member) => (member[0] === '{' ? follow(member, step) : []));
    return values.length > 0 ? [`[${values.join(',')}]`] : [];
  }
  if (json[0] !== ('key' in step ? '{' : '[')) return [];
  const members = jsonMembers(json);
  if ('index' in step) return step.index === null ? members : members.slice(step.index, step.index + 1 || undefined);
  const values = members.filter(
    (_, at) => at % 2 === 1 && (step.key === null || JSON.parse(members[at - 1]!) === step.key),
  );
  return step.key === null ? values : values.slice(0, 1);
}

/** A path is nearly always the same for all rows. */
let last: Readonly<{ path: string; steps: readonly Step[] }> = { path: '$', steps: [] };

/** The value at a path, or an array of those that a wildcard finds; null if there is none. */
export function jsonAt(text: string, path: string): string | null {
  if (path !== last.path) last = { path, steps: readPath(path) };
  const json = compactJson(text);
  const found = last.steps.reduce(
    (values, step) => values.flatMap((value) => follow(value, step)),
    json === null ? [] : [json],
  );
  if (found.length === 0) return null;
  return last.steps.some((step) => ('key' in step ? step.key : step.index) === null)
    ? `[${found.join(',')}]`
    : found[0]!;
}
