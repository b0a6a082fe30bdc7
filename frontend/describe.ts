import { typeName } from '../core/types.ts';
import { isNullable, sqlTypeOf, storedTypeName, type TableSchema } from '../lake-reader/formats/schema.ts';
import { vectorIndexes } from '../lake-reader/table/options.ts';
import { type Result, textResult } from './result.ts';

/** DESC, in Doris's columns. */
export function describeTable(schema: TableSchema): Result {
  const rows = schema.fields.map((field) => {
    const type = sqlTypeOf(field.type);
    const extras = [
      ...(schema.partitionKeys.includes(field.name) ? ['partition'] : []),
      ...vectorIndexes(schema).flatMap((index) =>
        index.field === field ? [`${index.type} index, ${index.metric}`] : [],
      ),
    ];
    return [
      field.name,
      type ? typeName(type) : storedTypeName(field.type),
      isNullable(field.type) ? 'Yes' : 'No',
      String(schema.primaryKeys.includes(field.name)),
      field.defaultValue ?? null,
      extras.join(', '),
    ];
  });
  return textResult(['Field', 'Type', 'Null', 'Key', 'Default', 'Extra'], rows);
}
