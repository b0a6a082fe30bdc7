import { type StoredField, storedTypeName, type TableSchema } from '../../lake-reader/formats/schema.ts';
import { DESCRIPTOR_SUFFIX } from '../../lake-reader/scan/table-columns.ts';
import { listOption } from '../../lake-reader/table/options.ts';

export const VECTOR_FORMAT_OPTION = 'vector.file.format';
export const BLOB_FIELDS_OPTION = 'blob-field';
export const DESCRIPTOR_FIELDS_OPTION = 'blob-descriptor-field';

export type GroupKind = 'normal' | 'vector' | 'blob';

/** Columns that share their files. Each vector or blob column is a group of its own, so it can be replaced alone. */
export type ColumnGroup = Readonly<{ kind: GroupKind; fields: readonly StoredField[] }>;

export function isBlob({ type }: StoredField): boolean {
  return storedTypeName(type) === 'BLOB';
}

export function groupKindOf(schema: TableSchema, field: StoredField): GroupKind {
  if (isBlob(field)) return listOption(schema, DESCRIPTOR_FIELDS_OPTION).includes(field.name) ? 'normal' : 'blob';
  return storedTypeName(field.type) === 'VECTOR' && schema.options[VECTOR_FORMAT_OPTION] ? 'vector' : 'normal';
}

/** The normal group comes first, if there is one. */
export function columnGroups(
  schema: TableSchema,
  fields: readonly StoredField[] = schema.fields,
  kindOf = (field: StoredField): GroupKind => groupKindOf(schema, field),
): ColumnGroup[] {
  const normal = fields.filter((field) => kindOf(field) === 'normal');
  return [
    ...(normal.length > 0 ? [{ kind: 'normal', fields: normal } as const] : []),
    ...fields.filter((field) => !normal.includes(field)).map((field) => ({ kind: kindOf(field), fields: [field] })),
  ];
}

/** The column to read in order to write a field's values again. A blob is named by its descriptor, and never held. */
export function copyableColumn(field: StoredField): string {
  return isBlob(field) ? field.name + DESCRIPTOR_SUFFIX : field.name;
}
