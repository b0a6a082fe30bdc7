import type { FunctionDefinition } from './definition.ts';
import { ARITHMETIC } from './functions/arithmetic.ts';
import { ARRAY_SUMS } from './functions/array-sums.ts';
import { ARRAY_TRANSFORMS } from './functions/array-transforms.ts';
import { ARRAYS } from './functions/arrays.ts';
import { BLOBS } from './functions/blobs.ts';
import { CASTS } from './functions/casts.ts';
import { CLOCK } from './functions/clock.ts';
import { COMPARISONS } from './functions/comparisons.ts';
import { CONDITIONALS } from './functions/conditionals.ts';
import { DATE_ARITHMETIC } from './functions/date-arithmetic.ts';
import { DATE_PARTS } from './functions/date-parts.ts';
import { DATE_TEXTS } from './functions/date-texts.ts';
import { DISTANCES } from './functions/distances.ts';
import { ENCODINGS } from './functions/encodings.ts';
import { IN_SET } from './functions/in-set.ts';
import { JSON_FUNCTIONS } from './functions/json.ts';
import { LIKE } from './functions/like.ts';
import { LOGIC } from './functions/logic.ts';
import { MAPS } from './functions/maps.ts';
import { MATHS } from './functions/maths.ts';
import { REGULAR_EXPRESSIONS } from './functions/regexp.ts';
import { SPARSE } from './functions/sparse.ts';
import { STRING_EDITS } from './functions/string-edits.ts';
import { STRINGS } from './functions/strings.ts';
import { STRUCTS } from './functions/structs.ts';
import { TEXT_SEARCH } from './functions/text-search.ts';
import { VECTORS } from './functions/vectors.ts';

/** Every function and operator, under the headings of docs/functions.md. */
export const FUNCTION_GROUPS: Readonly<Record<string, readonly FunctionDefinition[]>> = {
  'Vector distances': [...DISTANCES, SPARSE],
  Vectors: VECTORS,
  Comparison: [...COMPARISONS, IN_SET, LIKE],
  Logic: LOGIC,
  Conditionals: CONDITIONALS,
  Arithmetic: ARITHMETIC,
  Maths: MATHS,
  Strings: [...STRINGS, ...STRING_EDITS, ...ENCODINGS],
  'Text search': TEXT_SEARCH,
  'Regular expressions': REGULAR_EXPRESSIONS,
  'Dates and times': [...CLOCK, ...DATE_PARTS, ...DATE_ARITHMETIC, ...DATE_TEXTS],
  Arrays: [...ARRAYS, ...ARRAY_TRANSFORMS, ...ARRAY_SUMS],
  'Maps and structs': [...MAPS, ...STRUCTS],
  JSON: JSON_FUNCTIONS,
  Blobs: BLOBS,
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
