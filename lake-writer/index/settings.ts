import { GrebeError } from '../../core/errors.ts';

export type TableOptions = Readonly<Record<string, string>>;
export type Setting = Readonly<{ key: string; text: string }>;
/** Finds a build setting under any of its names. */
export type Settings = (name: string, ...aliases: string[]) => Setting | null;

/** Looks up build settings as upstream does: one for the column beats one for the index type. */
export function settingsOf(column: string, type: string, options: TableOptions): Settings {
  const merged = { ...options, ...jsonOptions(column, type, options) };
  return (...names) => {
    const key = [`fields.${column}`, type]
      .flatMap((scope) => names.map((name) => `${scope}.${name}`))
      .find((each) => each in merged);
    return key === undefined ? null : { key, text: merged[key]! };
  };
}

/** The entries of the column's JSON option, under the keys that they would have as table options. */
function jsonOptions(column: string, type: string, options: TableOptions): Record<string, string> {
  const jsonKey = `fields.${column}.pk-vector.index.options`;
  const entries: Record<string, string> = {};
  for (const [name, value] of Object.entries(parseObject(jsonKey, options[jsonKey]?.trim() || '{}'))) {
    if (name.trim() === '' || typeof value === 'object') {
      throw invalid(`'${jsonKey}' has the entry "${name}": ${JSON.stringify(value)}`, 'Give it a name and a string.');
    }
    const key = name.startsWith(`${type}.`) || name.startsWith('fields.') ? name : `${type}.${name}`;
    const other = entries[key] ?? options[key];
    if (other !== undefined && other !== String(value)) {
      throw invalid(`'${key}' is '${other}', but '${jsonKey}' makes it '${value}'`, 'Set it in one place.');
    }
    entries[key] = String(value);
  }
  return entries;
}

function parseObject(key: string, text: string): object {
  try {
    const parsed: unknown = JSON.parse(text);
    if (typeof parsed === 'object' && parsed !== null && !Array.isArray(parsed)) return parsed;
  } catch {
    // Reported below, like JSON of the wrong shape.
  }
  throw invalid(`'${key}' is not a JSON object`, 'Write it like {"nlist": "256"}.');
}

export function wholeNumber(setting: Setting | null, highest: number, lowest = 1): number | null {
  const fits = (value: number): boolean => /^\s*\+?\d+\s*$/.test(setting!.text) && value >= lowest && value <= highest;
  return numberWhere(setting, fits, `a whole number from ${lowest} to ${highest}`);
}

export function numberWhere(setting: Setting | null, fits: (value: number) => boolean, wanted: string): number | null {
  if (setting === null) return null;
  const value = Number(setting.text.trim() || Number.NaN);
  if (fits(value)) return value;
  throw invalid(`'${setting.key}' is '${setting.text}'`, `Use ${wanted}.`);
}

export function oneOf<const Choice extends string>(setting: Setting | null, choices: readonly Choice[]): Choice | null {
  if (setting === null) return null;
  const choice = choices.find((each) => each === setting.text.trim());
  if (choice !== undefined) return choice;
  throw invalid(`'${setting.key}' is '${setting.text}'`, `Use ${choices.map((each) => `'${each}'`).join(' or ')}.`);
}

export function invalid(problem: string, remedy: string): GrebeError {
  return new GrebeError('INVALID_OPTION', `Option ${problem}. ${remedy}`);
}
