import { type StoredField, storedTypeName, type TableSchema } from '../../lake-reader/formats/schema.ts';
import { isEnabled, listOption } from '../../lake-reader/table/options.ts';

export const VECTOR_FORMAT_OPTION = 'vector.file.format';
export const BLOB_FIELDS_OPTION = 'blob-field';
export const DESCRIPTOR_FIELDS_OPTION = 'blob-descriptor-field';

export type GroupKind = 'normal' | 'vector' | 'blob';

/** Columns that share their files. Each vector or blob column is a group of its own, so it can be replaced alone. */
export type ColumnGroup = Readonly<{ kind: GroupKind; fields: readonly StoredField[] }>;

export function tracksRows(schema: TableSchema): boolean {
  return isEnabled(schema, 'row-tracking.enabled');
}

export function evolvesData(schema: TableSchema): boolean {
  return isEnabled(schema, 'data-evolution.enabled');
}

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

/** Paimon tells the kinds apart by name alone. */
export function fileKindOf(fileName: string): GroupKind {
  return fileName.endsWith('.blob') ? 'blob' : fileName.includes('.vector.') ? 'vector' : 'normal';
}
