import { type StoredType, sqlTypeOf } from '../lake-reader/formats/schema.ts';
import type { TargetColumn } from './target.ts';

export function targetColumn(name: string, stored: StoredType, rest: Partial<TargetColumn> = {}): TargetColumn {
  return { name, type: sqlTypeOf(stored)!, stored, indexed: false, generated: false, defaultValue: undefined, ...rest };
}

export function storedVector(length: number): StoredType {
  return { type: 'VECTOR', element: 'FLOAT', length };
}

export function storedRow(fields: Record<string, StoredType>): StoredType {
  return { type: 'ROW', fields: Object.entries(fields).map(([name, type], id) => ({ id, name, type })) };
}
