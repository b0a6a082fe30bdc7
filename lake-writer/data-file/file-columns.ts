import type { Batch } from '../../core/columns/batch.ts';
import { allocateValues, type Column } from '../../core/columns/column.ts';
import { concatColumns, takeColumn } from '../../core/columns/select.ts';
import { columnOf } from '../../core/columns/values.ts';
import type { SqlType, Value } from '../../core/types.ts';
import { isNullable, keyFields, type StoredField, type TableSchema } from '../../lake-reader/formats/schema.ts';
import { SEQUENCE_NUMBER, VALUE_KIND } from '../../lake-reader/scan/key-merge.ts';
import { isEnabled } from '../../lake-reader/table/options.ts';

const KEY_ID_BASE = 2 ** 30 - 1;
const SYSTEM_FIELDS: readonly StoredField[] = [
  { id: 2 ** 31 - 2, name: SEQUENCE_NUMBER.name, type: 'BIGINT NOT NULL' },
  { id: 2 ** 31 - 3, name: VALUE_KIND.name, type: 'TINYINT NOT NULL' },
];

/** A column of a data file, and the name of the batch's column that fills it. */
export type FileField = StoredField & Readonly<{ source: string }>;

/** In thin mode a file does not repeat its key columns. */
export function isThin(schema: TableSchema): boolean {
  return isEnabled(schema, 'data-file.thin-mode');
}

export function fileFields(schema: TableSchema): FileField[] {
  const own = (field: StoredField): FileField => ({ ...field, source: field.name });
  if (schema.primaryKeys.length === 0) return schema.fields.map(own);
  const keys = isThin(schema) ? [] : keyFields(schema);
  return [
    ...keys.map((key) => ({ ...own(key), id: KEY_ID_BASE + key.id, name: `_KEY_${key.name}` })),
    ...[...SYSTEM_FIELDS, ...schema.fields].map(own),
  ];
}

/** A retraction may lack a value that the file requires. It gets a placeholder, which no reader returns. */
export function fileColumn(field: FileField, batch: Batch): Column {
  const column = batch.columns.get(field.source)!;
  const { type, length, nulls } = column;
  if (isNullable(field.type) || !nulls?.includes(1)) return column;
  const rows = new Int32Array(length);
  for (let row = 0; row < length; row++) rows[row] = nulls[row] ? length : row;
  return takeColumn(concatColumns([{ ...column, nulls: null }, columnOf(type, [placeholder(type)])]), rows);
}

function placeholder(type: SqlType): Value {
  switch (type.kind) {
    case 'string':
    case 'bytes':
      return '';
    case 'array':
      // Java checks a vector's length when it compacts the file.
      return Array.from({ length: type.dimension ?? 0 }, () => placeholder(type.element));
    case 'map':
      return [];
    case 'row':
      return type.fields.map((field) => placeholder(field.type));
    default:
      return allocateValues(type, 1)[0]!;
  }
}
