import { GrebeError } from '../../core/errors.ts';
import { isFloatArray } from '../../core/types.ts';
import {
  fieldsNamed,
  keyFields,
  type StoredField,
  sqlTypeOf,
  storedTypeName,
  type TableSchema,
} from '../../lake-reader/formats/schema.ts';
import { isEnabled, listOption, mergeEngine, vectorIndexes } from '../../lake-reader/table/options.ts';
import { BLOB_FIELDS_OPTION, DESCRIPTOR_FIELDS_OPTION } from '../evolution/column-groups.ts';
import { indexOptionsOf } from '../index/options.ts';
import { ROW_NUMBER_OPTION } from '../target.ts';
import { COLUMN_LIST_OPTIONS, columnsInKey, INDEX_COLUMNS_OPTION, VECTOR_FIELDS_OPTION } from './column-options.ts';
import { columnNames } from './columns.ts';
import { checkEvolution } from './evolution-rules.ts';
import { checkOptionValues, invalidOption } from './option-values.ts';
import { bucketCount, requireWritable } from './writable.ts';

// Paimon's rules between keys, columns and options, for the features that Grebe writes.

const DEFAULT_SNAPSHOTS_KEPT = 10;

/** Refuses a schema that Paimon would not open or that Grebe could not write. */
export function checkSchema(name: string, schema: TableSchema): void {
  checkOptionValues(schema.options);
  checkColumnsExist(schema);
  checkKeys(schema);
  checkEvolution(schema);
  checkBuckets(schema);
  checkIndexType(schema);
  requireWritable(name, schema);
  checkMerging(schema);
  checkColumnTypes(schema);
  checkRetention(schema);
  checkVectorIndex(schema);
}

function fieldsIn(schema: TableSchema, option: string): StoredField[] {
  return fieldsNamed(schema, listOption(schema, option));
}

function checkColumnsExist(schema: TableSchema): void {
  const columns = columnNames(schema);
  for (const [key, value] of Object.entries(schema.options)) {
    const listed = value.split(',').map((name) => name.trim());
    const names = COLUMN_LIST_OPTIONS.includes(key) ? listed : columnsInKey(key);
    for (const [at, name] of names.entries()) {
      if (!columns.includes(name)) {
        throw invalidOption(
          `'${key}' names '${name}', which is not a column.`,
          `The columns are ${columns.join(', ')}.`,
        );
      }
      if (names.indexOf(name) < at) throw invalidOption(`'${key}' names ${name} twice.`, 'Name it once.');
    }
  }
}

function checkKeys(schema: TableSchema): void {
  const roles = {
    'the primary key': schema.primaryKeys,
    'the partition key': schema.partitionKeys,
    "'bucket-key'": listOption(schema, 'bucket-key'),
    "'sequence.field'": listOption(schema, 'sequence.field'),
  };
  for (const [role, names] of Object.entries(roles)) {
    for (const [at, { name, type }] of fieldsNamed(schema, names).entries()) {
      if (names.indexOf(name) < at)
        throw new GrebeError('INVALID_ARGUMENT', `${name} is in ${role} twice. Name it once.`);
      if (typeof type === 'string' && storedTypeName(type) !== 'BLOB') continue;
      const problem = `${name} cannot be in ${role}, since its type is ${storedTypeName(type)}.`;
      throw new GrebeError('INVALID_ARGUMENT', `${problem} Use columns that hold single values.`);
    }
  }
  if (schema.primaryKeys.length > 0 && keyFields(schema).length === 0) {
    const problem = 'The primary key has only partition columns, so a partition could hold only one row.';
    throw new GrebeError('INVALID_ARGUMENT', `${problem} Add a column to the key.`);
  }
}

function checkBuckets(schema: TableSchema): void {
  const { primaryKeys, partitionKeys, options } = schema;
  const buckets = bucketCount(schema);
  const isAppend = primaryKeys.length === 0;
  const named = fieldsIn(schema, 'bucket-key');
  if (buckets === 0 || (buckets === -2 && isAppend)) {
    throw invalidOption(`'bucket' cannot be '${buckets}'.`, 'Use 1 or more, or leave it out.');
  }
  if (buckets === -1 && named.length > 0) {
    throw invalidOption("'bucket-key' needs a fixed number of buckets.", "Set 'bucket' too, or leave it out.");
  }
  if (isAppend && buckets > 0 && named.length === 0) {
    throw invalidOption(
      "A table with 'bucket' and no primary key needs a 'bucket-key'.",
      "Set it, or leave 'bucket' out.",
    );
  }
  if (isAppend && buckets === -1 && 'full-compaction.delta-commits' in options) {
    throw invalidOption("'full-compaction.delta-commits' needs a primary key or fixed buckets.", 'Leave it out.');
  }
  for (const { name } of named) {
    if (partitionKeys.includes(name) || !(isAppend || primaryKeys.includes(name))) {
      const remedy = `Use columns ${isAppend ? '' : 'of the primary key '}that are not partition columns.`;
      throw invalidOption(`${name} cannot be in 'bucket-key'.`, remedy);
    }
  }
  if (options['bucket-function.type']?.toLowerCase() !== 'mod' || buckets < 1) return;
  const bucketKey = named.length > 0 ? named : keyFields(schema);
  if (bucketKey.length > 1 || !hasType(bucketKey[0]!, /^(BIG)?INT$/)) {
    throw invalidOption("'bucket-function.type' = 'mod' takes one INT or BIGINT column.", "Name one in 'bucket-key'.");
  }
}

function hasType(field: StoredField, pattern: RegExp): boolean {
  return pattern.test(storedTypeName(field.type));
}

function checkMerging(schema: TableSchema): void {
  if (mergeEngine(schema) === 'first-row') {
    const needless = isEnabled(schema, 'deletion-vectors.enabled') ? 'deletion-vectors.enabled' : 'sequence.field';
    if (needless in schema.options) {
      throw invalidOption(
        `The first-row merge engine never replaces a row, so it takes no '${needless}'.`,
        'Leave it out.',
      );
    }
  }
  for (const { name } of fieldsIn(schema, 'sequence.field')) {
    const key = `fields.${name}.aggregate-function`;
    if (key in schema.options)
      throw invalidOption(`The sequence field ${name} cannot be aggregated.`, `Leave '${key}' out.`);
  }
  for (const key of ['streaming-read-overwrite', 'table-read.sequence-number.enabled']) {
    if (schema.primaryKeys.length === 0 && isEnabled(schema, key)) {
      throw invalidOption(`'${key}' needs a primary key.`, 'Add one, or leave the option out.');
    }
  }
}

const COLUMN_TYPES: readonly (readonly [option: string, types: RegExp, wanted: string])[] = [
  [VECTOR_FIELDS_OPTION, /^VECTOR$/, 'a VECTOR'],
  [BLOB_FIELDS_OPTION, /^BLOB$/, 'a BLOB'],
  [DESCRIPTOR_FIELDS_OPTION, /^BLOB$/, 'a BLOB'],
  ['record-level.time-field', /^((BIG)?INT$|TIMESTAMP)/, 'an INT, BIGINT or TIMESTAMP'],
  [ROW_NUMBER_OPTION, /^BIGINT$/, 'a BIGINT'],
];

function checkColumnTypes(schema: TableSchema): void {
  for (const [option, types, wanted] of COLUMN_TYPES) {
    const misfit = fieldsIn(schema, option).find((field) => !hasType(field, types));
    if (misfit) throw invalidOption(`'${option}' cannot name ${misfit.name}.`, `Name ${wanted} column.`);
  }
  for (const key of Object.keys(schema.options)) {
    const [column] = fieldsNamed(schema, columnsInKey(key));
    if (column && hasType(column, /^ROW$/) && key.split('.').length > 3) {
      throw invalidOption(`'${key}' reaches inside the ROW ${column.name}.`, 'Set options on whole columns.');
    }
  }
}

function checkRetention({ options }: TableSchema): void {
  const least = Number(options['snapshot.num-retained.min'] ?? DEFAULT_SNAPSHOTS_KEPT);
  if (least > Number(options['snapshot.num-retained.max'] ?? Infinity)) {
    throw invalidOption(
      `'snapshot.num-retained.max' is below 'snapshot.num-retained.min', which is ${least}.`,
      'Set both.',
    );
  }
}

function checkIndexType(schema: TableSchema): void {
  for (const { field, type } of vectorIndexes(schema)) {
    const key = `fields.${field.name}.pk-vector.index.type`;
    // Paimon looks the type up exactly as it is written.
    if (!type || schema.options[key] !== type) {
      throw invalidOption(`The vector index on ${field.name} needs a type, in lower case.`, `Set '${key}' = 'ivf-rq'.`);
    }
  }
}

function checkVectorIndex(schema: TableSchema): void {
  const [index, another] = vectorIndexes(schema);
  if (!index) return;
  if (another)
    throw invalidOption('A table has at most one vector index.', `Name one column in '${INDEX_COLUMNS_OPTION}'.`);
  const { field } = index;
  if (schema.primaryKeys.length === 0) throw invalidOption('A vector index needs a primary key.', "Set 'primary-key'.");
  if (!hasType(field, /^VECTOR$/) || !isFloatArray(sqlTypeOf(field.type)!)) {
    throw invalidOption(
      `${field.name} cannot have a vector index.`,
      'Declare it as VECTOR<FLOAT, n>, with its dimension.',
    );
  }
  if (!isEnabled(schema, 'deletion-vectors.enabled')) {
    if (mergeEngine(schema) !== 'first-row') {
      throw invalidOption('A vector index needs deletion vectors.', "Set 'deletion-vectors.enabled' = 'true'.");
    }
  } else if (isEnabled(schema, 'deletion-vectors.merge-on-read')) {
    throw invalidOption(
      "A vector index cannot be used with 'deletion-vectors.merge-on-read'.",
      'Leave that option out.',
    );
  }
  indexOptionsOf(schema, index);
}

export function metricKey(column: string): string {
  return `fields.${column}.pk-vector.distance.metric`;
}

/** Paimon would take inner product without a word, and queries by L2 or cosine would then never use the index. */
export function requireMetric(schema: TableSchema): void {
  for (const { field } of vectorIndexes(schema)) {
    if (metricKey(field.name) in schema.options) continue;
    const remedy = `Set '${metricKey(field.name)}' to 'l2', 'cosine' or 'inner_product', whichever your queries rank by.`;
    throw invalidOption(`The vector index on ${field.name} names no metric.`, remedy);
  }
}
