import { type Field, type SqlType, sameType, typeName } from '../../core/types.ts';
import { type StoredField, type StoredType, sqlTypeOf, storedTypeName, type TableSchema } from '../formats/schema.ts';
import { unsupportedFeature } from '../table/options.ts';
import type { TableDescription } from '../table/scan-unit.ts';
import { SEQUENCE_NUMBER, VALUE_KIND } from './versions.ts';

/** A column's name and type in some file. */
export type StoredColumn = Field;

/** Key tables store these beside their own columns, alike under every schema. */
const SYSTEM_COLUMNS = new Map([SEQUENCE_NUMBER, VALUE_KIND].map((field) => [field.name, field]));

/** Follows a table's columns back through its schema changes, by field id. */
export class TableColumns {
  readonly name: string;
  readonly schema: TableSchema;
  readonly #description: TableDescription;
  readonly #current: ReadonlyMap<
    string,
    Readonly<{ field: StoredField; type: SqlType; bySchema: Map<number, StoredColumn | null> }>
  >;

  constructor(description: TableDescription) {
    this.name = description.name;
    this.schema = description.schema;
    this.#description = description;
    this.#current = new Map(
      this.schema.fields.map((field) => [field.name, { field, type: sqlTypeOf(field.type)!, bySchema: new Map() }]),
    );
  }

  typeOf(name: string): SqlType {
    return (this.#current.get(name) ?? SYSTEM_COLUMNS.get(name)!).type;
  }

  fieldIdOf(name: string): number {
    return this.#current.get(name)!.field.id;
  }

  /** Null if the column did not exist under that schema. */
  storedAs(name: string, schemaId: number): StoredColumn | null {
    const column = this.#current.get(name);
    if (!column) return SYSTEM_COLUMNS.get(name)!;
    const { field, type, bySchema } = column;
    if (!bySchema.has(schemaId)) bySchema.set(schemaId, this.#trace(field, type, schemaId));
    return bySchema.get(schemaId)!;
  }

  #trace(field: StoredField, type: SqlType, schemaId: number): StoredColumn | null {
    const older = this.#description.fileSchemas
      .find((schema) => schema.id === schemaId)!
      .fields.find((each) => each.id === field.id);
    if (!older) return null;
    if (signature(older.type) === signature(field.type)) return { name: older.name, type };
    const olderType = sqlTypeOf(older.type);
    if (olderType && widens(older.type, field.type, olderType, type)) return { name: older.name, type: olderType };
    const change = `a change of column ${field.name} from ${olderType ? typeName(olderType) : storedTypeName(older.type)} to ${typeName(type)}`;
    throw unsupportedFeature(
      this.name,
      change,
      'Rewrite its older files with a full compaction, or leave the column out.',
    );
  }
}

/** Equal for two types whose values are read alike. Nested field ids count, since a field can be dropped and added again. */
function signature(type: StoredType): string {
  return JSON.stringify(type, (key, value) => (key === 'description' ? undefined : value)).replaceAll(
    ' NOT NULL"',
    '"',
  );
}

const INTEGERS = ['tinyint', 'smallint', 'int', 'bigint'];

/** Whether every older value is kept exactly, so that no rule of rounding or truncation has to match upstream's. */
function widens(older: StoredType, newer: StoredType, from: SqlType, to: SqlType): boolean {
  if (from.kind === 'decimal' && to.kind === 'decimal') {
    return to.scale >= from.scale && to.precision - to.scale >= from.precision - from.scale;
  }
  if (from.kind === 'string' || from.kind === 'bytes') {
    const pads = /^(CHAR|BINARY)\b/.test(storedTypeName(newer));
    return sameType(from, to) && !pads && declaredLength(newer) >= declaredLength(older);
  }
  const rank = INTEGERS.indexOf(from.kind);
  if (to.kind === 'double') return from.kind === 'float' || (rank >= 0 && from.kind !== 'bigint');
  return rank >= 0 && INTEGERS.indexOf(to.kind) > rank;
}

function declaredLength(type: StoredType): number {
  return Number(/\d+/.exec(storedTypeName(type)) ?? Number.POSITIVE_INFINITY);
}
