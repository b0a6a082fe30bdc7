import { isDeepStrictEqual } from 'node:util';
import { GrebeError } from '../../core/errors.ts';
import { isNullable, type StoredField, type TableSchema } from '../../lake-reader/formats/schema.ts';
import { ignoresDeletes, isEnabled, listOption, tracksRows, vectorIndexes } from '../../lake-reader/table/options.ts';
import { isBlob } from '../evolution/column-groups.ts';
import { optionNaming, optionsAfterDrop, optionsAfterRename } from './column-options.ts';
import { columnNames, requireColumn, withColumn } from './columns.ts';
import { columnDefaults, indexDefaults, withDefaults } from './defaults.ts';
import type { ColumnDefinition, ColumnPosition, SchemaChange } from './definition.ts';
import { checkColumnName, fieldNamed } from './names.ts';
import { COMPACTION_OPTION, COMPACTION_SINCE_OPTION, checkSettable, invalidOption } from './option-values.ts';
import { checkSchema, metricKey, requireMetric } from './rules.ts';
import { bucketCount } from './writable.ts';

/** The checked schema that follows those in `history`. `newestSnapshot` is 0 for a table that was never written. */
export function nextSchema(
  name: string,
  history: readonly TableSchema[],
  changes: readonly SchemaChange[],
  newestSnapshot: number,
): TableSchema {
  const old = history.at(-1)!;
  const schema = { ...changes.reduce((each, change) => changed(each, change), old), id: old.id + 1 };
  if (newestSnapshot > 0) checkKeepsData(old, schema, changes);
  checkSchema(name, schema);
  const [index] = vectorIndexes(schema);
  if (!index) return schema;
  const metricsIn = (each: TableSchema): string[] =>
    vectorIndexes(each).flatMap(({ field, type, metric }) =>
      field.id === index.field.id && type === index.type ? [metric] : [],
    );
  const [oldMetric] = metricsIn(old);
  if (oldMetric === index.metric) return schema;
  requireMetric(schema);
  // Segments are matched by column and type alone, so one built for another metric would still be searched.
  if (newestSnapshot > 0 && history.flatMap(metricsIn).some((metric) => metric !== index.metric)) {
    throw fixedByData(metricKey(index.field.name));
  }
  return oldMetric ? schema : withDefaults(schema, indexDefaults(schema));
}

function changed(schema: TableSchema, change: SchemaChange): TableSchema {
  switch (change.kind) {
    case 'addColumn':
      return addColumn(schema, change.column, change.position);
    case 'renameColumn':
      return renameColumn(schema, requireColumn(schema, change.name, 'RENAME COLUMN'), change.to);
    case 'dropColumn':
      if (change.ifExists && !fieldNamed(schema.fields, change.name)) return schema;
      return dropColumn(schema, requireColumn(schema, change.name, 'DROP COLUMN'));
    case 'setOption':
      return setOption(schema, change.key, change.value);
    case 'removeOption':
      return setOption(schema, change.key, null);
  }
}

function addColumn(schema: TableSchema, column: ColumnDefinition, position: ColumnPosition | undefined): TableSchema {
  if (!isNullable(column.type)) {
    const problem = `The new column ${column.name} cannot be NOT NULL, since earlier rows have no value for it.`;
    throw new GrebeError('INVALID_ARGUMENT', `${problem} Leave NOT NULL out.`);
  }
  const at = placeOf(schema, position);
  const added = withColumn(schema, column, at);
  return withColumnDefaults(added, added.fields[at]!);
}

function placeOf(schema: TableSchema, position: ColumnPosition | undefined): number {
  const { fields, partitionKeys } = schema;
  if (position === 'first') return 0;
  if (position) return fields.indexOf(requireColumn(schema, position.after, 'AFTER')) + 1;
  const firstPartition = fields.findIndex((field) => partitionKeys.includes(field.name));
  return firstPartition >= 0 && isEnabled(schema, 'add-column-before-partition') ? firstPartition : fields.length;
}

/** Another engine's table keeps that engine's way of storing columns. */
function withColumnDefaults(schema: TableSchema, field: StoredField): TableSchema {
  return COMPACTION_OPTION in schema.options ? withDefaults(schema, columnDefaults(field)) : schema;
}

function cannot(action: string, { name }: StoredField, reason: string, remedy: string): GrebeError {
  return new GrebeError('INVALID_ARGUMENT', `Cannot ${action} ${name}: ${reason}. ${remedy}`);
}

const COPY_TABLE = 'Copy the rows to a new table with CREATE TABLE .. AS SELECT.';

function renameColumn(schema: TableSchema, field: StoredField, to: string): TableSchema {
  const from = field.name;
  if (schema.partitionKeys.includes(from)) throw cannot('rename', field, 'it is a partition column', COPY_TABLE);
  if (vectorIndexes(schema).some((index) => index.field === field)) {
    throw cannot('rename', field, 'it has a vector index', COPY_TABLE);
  }
  if (isBlob(field)) throw cannot('rename', field, 'Paimon finds blob files by the name of their column', COPY_TABLE);
  checkColumnName(
    to,
    columnNames(schema).filter((name) => name !== from),
  );
  const renamed = { ...field, name: to };
  return withColumnDefaults(
    {
      ...schema,
      fields: schema.fields.map((each) => (each === field ? renamed : each)),
      primaryKeys: schema.primaryKeys.map((name) => (name === from ? to : name)),
      options: optionsAfterRename(schema, from, to),
    },
    renamed,
  );
}

function dropColumn(schema: TableSchema, field: StoredField): TableSchema {
  if (schema.primaryKeys.includes(field.name)) throw cannot('drop', field, 'it is in the primary key', COPY_TABLE);
  if (schema.partitionKeys.includes(field.name)) throw cannot('drop', field, 'it is a partition column', COPY_TABLE);
  if (schema.fields.length === 1) throw cannot('drop', field, 'it is the last column', 'Drop the table instead.');
  const fields = schema.fields.filter((each) => each !== field);
  const dropped = { ...schema, fields, options: optionsAfterDrop(schema, field.name) };
  const option = optionNaming(dropped, field.name);
  if (option) throw cannot('drop', field, `the option '${option}' names it`, 'Change or UNSET that option first.');
  return dropped;
}

/** Null removes the option. */
function setOption(schema: TableSchema, key: string, value: string | null): TableSchema {
  checkSettable(key);
  const options = new Map(Object.entries(schema.options));
  if (value === null) options.delete(key);
  else options.set(key, value);
  if (key === COMPACTION_OPTION) {
    if (value === 'auto') options.set(COMPACTION_SINCE_OPTION, String(schema.id + 1));
    else options.delete(COMPACTION_SINCE_OPTION);
  }
  const next = { ...schema, options: Object.fromEntries(options) };
  if (key === 'primary-key' || key === 'partition') {
    if (isDeepStrictEqual(listOption(next, key), key === 'partition' ? schema.partitionKeys : schema.primaryKeys))
      return schema;
  } else if (key !== 'type' || value?.toLowerCase() === (schema.options.type ?? 'table').toLowerCase()) return next;
  throw invalidOption(`'${key}' cannot change once a table exists.`, COPY_TABLE);
}

/** These say what existing files mean or where they lie. Paimon lets the last two change, and then loses files. */
const FIXED_BY_DATA = `bucket-key bucket-function.type merge-engine data-file.path-directory index-file-in-data-file-dir
  sequence.snapshot-ordering aggregation.remove-record-on-delete partial-update.remove-record-on-delete
  partial-update.remove-record-on-sequence-group rowkind.field primary-key.nullable dynamic-bucket.initial-buckets
  force-lookup row-tracking.enabled data-evolution.enabled blob-field blob-descriptor-field blob-view-field
  vector.file.format pk-clustering-override partition.default-name partition.legacy-name`.split(/\s+/);

function fixedByData(key: string): GrebeError {
  return invalidOption(`'${key}' cannot change once the table has been written.`, COPY_TABLE);
}

function checkKeepsData(old: TableSchema, schema: TableSchema, changes: readonly SchemaChange[]): void {
  // Only keys that the statement names: a rename changes 'bucket-key' without changing what it means.
  for (const key of changes.flatMap((change) => ('key' in change ? [change.key] : []))) {
    if (FIXED_BY_DATA.includes(key) && old.options[key] !== schema.options[key]) throw fixedByData(key);
  }
  if (bucketCount(old) !== bucketCount(schema)) throw fixedByData('bucket');
  if (ignoresDeletes(old) && !ignoresDeletes(schema)) throw fixedByData('ignore-delete');
  const turnedOff = (key: string): boolean => isEnabled(old, key) && !isEnabled(schema, key);
  if (turnedOff('ignore-update-before')) throw fixedByData('ignore-update-before');
  const key = 'deletion-vectors.enabled';
  // A table that tracks rows has no replaced ones, so it can begin to mark deleted ones at any time.
  const isRisky = tracksRows(old) ? turnedOff(key) : isEnabled(old, key) !== isEnabled(schema, key);
  if (isRisky && !isEnabled(old, 'deletion-vectors.modifiable')) {
    const remedy = "Compact the table fully and set 'deletion-vectors.modifiable' = 'true' first.";
    throw invalidOption(`Changing '${key}' could bring replaced rows back.`, remedy);
  }
}
