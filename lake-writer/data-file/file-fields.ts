import {
  keyFields,
  type StoredField,
  type StoredType,
  storedTypeName,
  type TableSchema,
} from '../../lake-reader/formats/schema.ts';
import { SEQUENCE_NUMBER, VALUE_KIND } from '../../lake-reader/scan/versions.ts';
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
  // A retraction may have no values but its key, so the other columns are optional even if they are NOT NULL.
  const values = schema.fields.map((field) =>
    schema.primaryKeys.includes(field.name) ? field : { ...field, type: nullable(field.type) },
  );
  return [
    ...keys.map((key) => ({ ...own(key), id: KEY_ID_BASE + key.id, name: `_KEY_${key.name}` })),
    ...[...SYSTEM_FIELDS, ...values].map(own),
  ];
}

function nullable(type: StoredType): StoredType {
  return typeof type === 'string' ? storedTypeName(type) : { ...type, type: storedTypeName(type) };
}
