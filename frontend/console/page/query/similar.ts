import type { IndexMetric } from '../../../../core/distance.ts';
import { quotedName, quotedString } from '../../../sql/quoting.ts';
import type { TableColumn } from '../data/catalog.ts';
import { isVector } from '../data/cells.ts';
import { fullName, shortName, type TableName } from '../data/names.ts';
import type { Result } from '../data/result.ts';
import { aliasesOf, lexemesOf, tablesMentioned } from '../data/statement.ts';

/** A vector column in which the neighbours of a result's rows can be looked for. */
export type SimilarSearch = Readonly<{
  column: string;
  /** Undefined if the row has no vector. */
  sqlFor(row: number, currentDatabase: string): string | undefined;
}>;

type Source = Readonly<{ name: TableName; columns: readonly TableColumn[] }>;
/** A table's column, and its place in the result. */
type Shown = TableColumn & Readonly<{ at: number }>;

const NEIGHBOURS = 10;
const MEASURES: Readonly<Record<IndexMetric, readonly [call: string, alias: string, order: string]>> = {
  l2: ['l2_distance_approximate', 'distance', ''],
  cosine: ['cosine_distance_approximate', 'distance', ''],
  inner_product: ['inner_product_approximate', 'similarity', ' DESC'],
};
/** Those whose text compares equal to the stored value. */
const COMPARABLE = /^(BOOLEAN|TINYINT|SMALLINT|INT|BIGINT|DECIMAL|STRING|DATE|TIME)/;

/** A row's vector is taken from the result if it is there, or else looked up by the key or the columns that are. */
export async function similarSearches(
  { sql, database }: Readonly<{ sql: string; database: string }>,
  result: Result,
  columnsOf: (table: TableName) => Promise<readonly TableColumn[]>,
): Promise<SimilarSearch[]> {
  const lexemes = lexemesOf(sql);
  const mentions = tablesMentioned(lexemes, database);
  const names = new Map(mentions.map(({ name }) => [fullName(name), name]));
  // What follows FROM may also be a CTE, which has no description.
  const describe = async (name: TableName): Promise<Source> => ({
    name,
    columns: await columnsOf(name).catch(() => []),
  });
  const sources = await Promise.all([...names.values()].map(describe));
  const aliases = aliasesOf(lexemes);
  // Looking up a past row would give the vector that it has now.
  const isPast = mentions.some(({ isPastVersion }) => isPastVersion);
  const isGrouped = lexemes.some(({ key }) => key === 'group');

  const shownOf = (source: Source): Shown[] =>
    source.columns.flatMap((column) => {
      const isSame = ({ name }: Readonly<{ name: string }>): boolean =>
        name.toLowerCase() === column.name.toLowerCase();
      const at = result.columns.findIndex((each) => isSame(each) && each.type === column.type);
      const isAmbiguous = sources.some((other) => other !== source && other.columns.some(isSame));
      return at < 0 || isAmbiguous || aliases.has(column.name.toLowerCase()) ? [] : [{ ...column, at }];
    });

  return sources.flatMap((source) => {
    const shown = shownOf(source);
    const comparable = isPast ? [] : shown.filter(({ type }) => COMPARABLE.test(type));
    const key = comparable.filter(({ isKey }) => isKey);
    const hasKey = key.length > 0 && key.length === source.columns.filter(({ isKey }) => isKey).length;
    const identity = hasKey ? key : isGrouped ? [] : comparable;
    const vectors = source.columns.filter(({ type }) => isVector(type));
    return vectors.flatMap((vector): SimilarSearch[] => {
      const inResult = shown.find(({ name }) => name === vector.name);
      if (!inResult && identity.length === 0) return [];
      const sqlFor = (row: number, currentDatabase: string): string | undefined => {
        const table = shortName(source.name, currentDatabase);
        const conditions = identity.map((column) => condition(column, result.text(row, column.at)));
        const target = inResult
          ? result.text(row, inResult.at)
          : `(SELECT ${quotedName(vector.name)} FROM ${table} WHERE ${conditions.join(' AND ')})`;
        return target === null || target === '[]' ? undefined : nearestSql(table, source.columns, vector, target);
      };
      return [{ column: vector.name, sqlFor }];
    });
  });
}

function condition({ name, type }: TableColumn, text: string | null): string {
  if (text === null) return `${quotedName(name)} IS NULL`;
  return `${quotedName(name)} = ${/^(STRING|DATE|TIME)/.test(type) ? quotedString(text) : text}`;
}

function nearestSql(table: string, columns: readonly TableColumn[], vector: TableColumn, target: string): string {
  const [call, usualAlias, order] = MEASURES[vector.metric ?? 'l2'];
  const taken = new Set(columns.map(({ name }) => name.toLowerCase()));
  let alias = usualAlias;
  while (taken.has(alias)) alias = `_${alias}`;
  const light = columns.filter(({ type }) => !isVector(type) && !/^(BYTES|BLOB)/.test(type));
  const hasKey = columns.some(({ isKey }) => isKey);
  // Without a key, the next search needs the vector itself.
  const outputs = [...light, ...(hasKey ? [] : [vector])].map(({ name }) => quotedName(name));
  return [
    `SELECT ${outputs.join(', ')},`,
    `  ${call}(${quotedName(vector.name)}, ${target}) AS ${alias}`,
    `FROM ${table}`,
    `ORDER BY ${alias}${order}`,
    `LIMIT ${NEIGHBOURS}`,
  ].join('\n');
}
