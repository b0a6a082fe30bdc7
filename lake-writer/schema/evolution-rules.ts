import type { TableSchema } from '../../lake-reader/formats/schema.ts';
import { hasColumnGroups, tracksRows } from '../../lake-reader/table/options.ts';
import { groupKindOf, VECTOR_FORMAT_OPTION } from '../evolution/column-groups.ts';
import { invalidOption } from './option-values.ts';
import { bucketCount } from './writable.ts';

/** Paimon's rules for row tracking, data evolution and the columns that have files of their own. */
export function checkEvolution(schema: TableSchema): void {
  if (tracksRows(schema) && (schema.primaryKeys.length > 0 || bucketCount(schema) !== -1)) {
    throw invalidOption(
      "A table with 'row-tracking.enabled' or 'data-evolution.enabled' has neither a primary key nor buckets.",
      'Leave them out, and update rows by any column with MERGE INTO.',
    );
  }
  if (hasColumnGroups(schema) && !tracksRows(schema))
    throw invalidOption('Data evolution needs row tracking.', "Set 'row-tracking.enabled' = 'true'.");
  if (schema.options[VECTOR_FORMAT_OPTION] && !hasColumnGroups(schema))
    throw invalidOption(`'${VECTOR_FORMAT_OPTION}' needs data evolution.`, "Set 'data-evolution.enabled' = 'true'.");
  if (!schema.fields.some((field) => groupKindOf(schema, field) === 'normal'))
    throw invalidOption('The table has only columns that go to vector or blob files.', 'Add another, such as an id.');
}
