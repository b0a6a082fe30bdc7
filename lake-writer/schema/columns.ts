import { GrebeError } from '../../core/errors.ts';
import { LIMITS } from '../../core/limits.ts';
import {
  isNullable,
  notNull,
  type StoredField,
  type StoredType,
  storedTypeName,
  type TableSchema,
} from '../../lake-reader/formats/schema.ts';
import { listOption } from '../../lake-reader/table/options.ts';
import { BLOB_FIELDS_OPTION, DESCRIPTOR_FIELDS_OPTION } from '../evolution/column-groups.ts';
import { VECTOR_FIELDS_OPTION } from './column-options.ts';
import type { ColumnDefinition } from './definition.ts';
import { checkColumnName, checkFieldName, fieldNamed } from './names.ts';

const VECTOR_DIRECTIVE = /^__VECTOR_FIELD;\s*(\d+)\s*(?:;(.*))?$/s;
const BLOB_DIRECTIVE = /^(__BLOB[^;]*)(?:;(.*))?$/s;
const BLOB_OPTIONS: ReadonlyMap<string, string> = new Map([
  ['__BLOB_FIELD', BLOB_FIELDS_OPTION],
  ['__BLOB_DESCRIPTOR_FIELD', DESCRIPTOR_FIELDS_OPTION],
]);
const VECTOR_ELEMENTS = ['BOOLEAN', 'TINYINT', 'SMALLINT', 'INT', 'BIGINT', 'FLOAT', 'DOUBLE'];

/** The schema with a new column at `position`, under ids that no column has ever had. */
export function withColumn(schema: TableSchema, written: ColumnDefinition, position: number): TableSchema {
  const { name } = written;
  checkColumnName(name, columnNames(schema));
  const declared = declaredVector(written) ?? declaredBlob(schema, written);
  const { type, comment } = declared ?? written;
  let { highestFieldId, options } = schema;
  const nextId = (): number => ++highestFieldId;
  const field: StoredField = {
    id: nextId(),
    name,
    type: numbered(type, nextId),
    ...(comment && { description: comment }),
  };
  if (declared) {
    const listed = new Set([...listOption(schema, declared.option), name]);
    options = { ...options, [declared.option]: [...listed].join(',') };
  }
  const fields = [...schema.fields.slice(0, position), field, ...schema.fields.slice(position)];
  return { ...schema, fields, highestFieldId, options };
}

export function columnNames(schema: TableSchema): string[] {
  return schema.fields.map((field) => field.name);
}

export function requireColumn(schema: TableSchema, name: string, namedBy: string): StoredField {
  const field = fieldNamed(schema.fields, name);
  if (field) return field;
  const remedy = `The columns are ${columnNames(schema).join(', ')}.`;
  throw new GrebeError('UNKNOWN_COLUMN', `${namedBy} names ${name}, which is not a column. ${remedy}`);
}

/** A column whose comment or an option gives it its type, and the option that lists such columns. */
type Declared = ColumnDefinition & Readonly<{ option: string }>;

/** Spark and Flink have no BLOB type, so Paimon takes one from the comment on a BYTES column, or from an option. */
function declaredBlob(schema: TableSchema, { name, type, comment }: ColumnDefinition): Declared | undefined {
  const [, directive, rest] = BLOB_DIRECTIVE.exec(comment?.trim() ?? '') ?? [];
  const option = directive
    ? BLOB_OPTIONS.get(directive)
    : [DESCRIPTOR_FIELDS_OPTION, BLOB_FIELDS_OPTION].find((each) => listOption(schema, each).includes(name));
  if (!directive && !option) return undefined;
  if (!option || !/^(BLOB|BYTES|(VAR)?BINARY.*)$/.test(storedTypeName(type))) {
    const remedy = `Write BLOB, or BYTES with the comment ${[...BLOB_OPTIONS.keys()].join(' or ')}.`;
    throw new GrebeError('UNSUPPORTED', `${name} is declared as a kind of blob that Grebe does not write. ${remedy}`);
  }
  return {
    name,
    type: isNullable(type) ? 'BLOB' : notNull('BLOB'),
    comment: directive ? rest?.trim() : comment,
    option,
  };
}

/** Spark has no VECTOR type, so Paimon takes one from the comment on an ARRAY. */
function declaredVector({ name, type, comment = '' }: ColumnDefinition): Declared | undefined {
  const directive = comment.trim();
  if (!directive.startsWith('__VECTOR')) return undefined;
  const [, digits, rest] = VECTOR_DIRECTIVE.exec(directive) ?? [];
  const length = Number(digits);
  const isArray = typeof type !== 'string' && storedTypeName(type) === 'ARRAY';
  if (!isArray || !(length >= 1 && length <= LIMITS.vectorDimensions)) {
    const remedy = `Write ARRAY<FLOAT> COMMENT '__VECTOR_FIELD;n', with n from 1 to ${LIMITS.vectorDimensions}.`;
    throw new GrebeError('INVALID_ARGUMENT', `The type and comment of ${name} do not declare a vector. ${remedy}`);
  }
  const vector = { type: 'VECTOR', element: type.element, length };
  return {
    name,
    type: isNullable(type) ? vector : notNull(vector),
    comment: rest?.trim(),
    option: VECTOR_FIELDS_OPTION,
  };
}

/** Checks a type and gives ids to the fields in it. As upstream, a nested field's members come before the field. */
function numbered(type: StoredType, nextId: () => number): StoredType {
  if (typeof type === 'string') return type;
  if (type.fields) {
    const names = type.fields.map((field) => field.name);
    const fields = type.fields.map((field, at) => {
      checkFieldName(field.name, names.slice(0, at));
      const member = numbered(field.type, nextId);
      return { ...field, id: nextId(), type: member };
    });
    return { ...type, fields };
  }
  if (!type.element) return { ...type, key: numbered(type.key!, nextId), value: numbered(type.value!, nextId) };
  const element = storedTypeName(type.element);
  if (storedTypeName(type) === 'VECTOR' && !VECTOR_ELEMENTS.includes(element)) {
    const remedy = `Use an ARRAY, or elements of ${VECTOR_ELEMENTS.join(', ')}.`;
    throw new GrebeError('INVALID_ARGUMENT', `A VECTOR cannot hold ${element}. ${remedy}`);
  }
  return { ...type, element: numbered(type.element, nextId) };
}
