import { GrebeError } from '../../core/errors.ts';
import { notNull, type TableSchema } from '../../lake-reader/formats/schema.ts';
import { listOption } from '../../lake-reader/table/options.ts';
import { requireColumn, withColumn } from './columns.ts';
import { indexDefaults, tableDefaults, withDefaults } from './defaults.ts';
import type { TableDefinition } from './definition.ts';
import { checkSettable, invalidOption } from './option-values.ts';
import { checkSchema, requireMetric } from './rules.ts';

/** The checked schema of a new table called `name`. */
export function firstSchema(name: string, definition: TableDefinition): TableSchema {
  const { columns, options, comment } = definition;
  if (columns.length === 0) throw new GrebeError('INVALID_ARGUMENT', `Table ${name} has no columns. Give it one.`);
  Object.keys(options).forEach(checkSettable);
  const empty: TableSchema = { id: 0, fields: [], highestFieldId: -1, partitionKeys: [], primaryKeys: [], options };
  const unkeyed = columns.reduce((schema, column, at) => withColumn(schema, column, at), empty);
  const primaryKeys = keyColumns(unkeyed, definition.primaryKeys, 'PRIMARY KEY', 'primary-key');
  const { 'primary-key': _key, partition: _partition, ...otherOptions } = unkeyed.options;
  const written: TableSchema = {
    ...unkeyed,
    fields: unkeyed.fields.map((field) =>
      primaryKeys.includes(field.name) ? { ...field, type: notNull(field.type) } : field,
    ),
    primaryKeys,
    partitionKeys: keyColumns(unkeyed, definition.partitionKeys, 'PARTITIONED BY', 'partition'),
    options: otherOptions,
    ...(comment && { comment }),
  };
  const schema = withDefaults(written, tableDefaults(written));
  checkSchema(name, schema);
  requireMetric(schema);
  return withDefaults(schema, indexDefaults(schema));
}

/** A key is given by a clause or by an option. */
function keyColumns(schema: TableSchema, inClause: readonly string[], clause: string, option: string): string[] {
  if (!(option in schema.options)) return inClause.map((name) => requireColumn(schema, name, clause).name);
  if (inClause.length > 0) throw invalidOption(`The table has both ${clause} and the option '${option}'.`, 'Keep one.');
  return listOption(schema, option).map((name) => requireColumn(schema, name, `'${option}'`).name);
}
