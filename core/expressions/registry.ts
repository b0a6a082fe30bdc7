import type { FunctionDefinition } from './definition.ts';
import { ARITHMETIC } from './functions/arithmetic.ts';
import { ARRAYS } from './functions/arrays.ts';
import { CASTS } from './functions/casts.ts';
import { COMPARISONS } from './functions/comparisons.ts';
import { CONDITIONALS } from './functions/conditionals.ts';
import { DISTANCES } from './functions/distances.ts';
import { IN_SET } from './functions/in-set.ts';
import { LIKE } from './functions/like.ts';
import { LOGIC } from './functions/logic.ts';
import { MATHS } from './functions/maths.ts';
import { STRINGS } from './functions/strings.ts';

/** Every function and operator, under the headings of docs/functions.md. */
export const FUNCTION_GROUPS: Readonly<Record<string, readonly FunctionDefinition[]>> = {
  'Vector distances': DISTANCES,
  Comparison: [...COMPARISONS, IN_SET, LIKE],
  Logic: LOGIC,
  Conditionals: CONDITIONALS,
  Arithmetic: ARITHMETIC,
  Maths: MATHS,
  Strings: STRINGS,
  Arrays: ARRAYS,
  Casts: CASTS,
};

const BY_NAME: ReadonlyMap<string, FunctionDefinition> = new Map(
  Object.values(FUNCTION_GROUPS)
    .flat()
    .flatMap((definition) => [definition.name, ...(definition.aliases ?? [])].map((name) => [name, definition])),
);

/** The names that SQL may write before an opening parenthesis, in lower case. */
export const CALLABLE_NAMES: ReadonlySet<string> = new Set(
  [...BY_NAME].filter(([key, { name, usage }]) => key !== name || usage?.startsWith(`${name}(`)).map(([key]) => key),
);

export function definitionOf(name: string): FunctionDefinition {
  const definition = BY_NAME.get(name);
  if (!definition) throw new Error(`no function is registered as ${name}`);
  return definition;
}
