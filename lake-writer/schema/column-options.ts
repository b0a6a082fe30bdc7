import type { TableSchema } from '../../lake-reader/formats/schema.ts';
import { listOption } from '../../lake-reader/table/options.ts';
import { BLOB_FIELDS_OPTION, DESCRIPTOR_FIELDS_OPTION } from '../evolution/column-groups.ts';
import { ROW_NUMBER_OPTION } from '../target.ts';
import type { Options } from './definition.ts';

// The ways in which options refer to columns.

export const INDEX_COLUMNS_OPTION = 'pk-vector.index.columns';
export const VECTOR_FIELDS_OPTION = 'vector-field';

/** These only say how the columns that they list are stored. */
const STORAGE_LIST_OPTIONS = [VECTOR_FIELDS_OPTION, BLOB_FIELDS_OPTION, DESCRIPTOR_FIELDS_OPTION];

/** Options whose value is a list of columns. */
export const COLUMN_LIST_OPTIONS: readonly string[] = [
  'bucket-key',
  'sequence.field',
  'clustering.columns',
  'record-level.time-field',
  'manifest-sort.partition-field',
  INDEX_COLUMNS_OPTION,
  ...STORAGE_LIST_OPTIONS,
  ROW_NUMBER_OPTION,
];

/** The columns that a key of the form `fields.<columns>.<option>` is about. */
export function columnsInKey(key: string): string[] {
  const [prefix, columns] = key.split('.');
  return prefix === 'fields' && columns !== undefined && columns !== 'default-aggregate-function'
    ? columns.split(',')
    : [];
}

/** The column that a key of the form `parquet.<option>#<path>` is about. Names may have dots, so the longest wins. */
function parquetColumn({ fields }: TableSchema, key: string): string | undefined {
  const path = /^parquet\.[^#]*#(.*)$/s.exec(key)?.[1];
  if (path === undefined) return undefined;
  const owners = fields.map((field) => field.name).filter((name) => `${path}.`.startsWith(`${name}.`));
  return owners.sort((a, b) => b.length - a.length)[0];
}

export function optionsAfterRename(schema: TableSchema, from: string, to: string): Options {
  const renamed = (names: readonly string[]): string => names.map((name) => (name === from ? to : name)).join(',');
  const entries = Object.entries(schema.options).map(([key, value]) => {
    if (COLUMN_LIST_OPTIONS.includes(key)) return [key, renamed(listOption(schema, key))];
    if (columnsInKey(key).includes(from)) {
      return [['fields', renamed(columnsInKey(key)), ...key.split('.').slice(2)].join('.'), value];
    }
    return [parquetColumn(schema, key) === from ? key.replace(`#${from}`, () => `#${to}`) : key, value];
  });
  return Object.fromEntries(entries);
}

/** Without the options that only say how the column is stored. */
export function optionsAfterDrop(schema: TableSchema, column: string): Options {
  const entries = Object.entries(schema.options).flatMap(([key, value]) => {
    if (!STORAGE_LIST_OPTIONS.includes(key)) return parquetColumn(schema, key) === column ? [] : [[key, value]];
    const others = listOption(schema, key).filter((name) => name !== column);
    return others.length > 0 ? [[key, others.join(',')]] : [];
  });
  return Object.fromEntries(entries);
}

export function optionNaming(schema: TableSchema, column: string): string | undefined {
  return Object.keys(schema.options).find((key) =>
    (COLUMN_LIST_OPTIONS.includes(key) ? listOption(schema, key) : columnsInKey(key)).includes(column),
  );
}
