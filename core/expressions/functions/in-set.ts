import { deserialize, serialize } from 'node:v8';
import type { Column } from '../../columns/column.ts';
import { KeyTable, NO_KEY } from '../../columns/key-table.ts';
import { compactColumn } from '../../columns/select.ts';
import { BOOLEAN, BYTES, INT } from '../../types.ts';
import { call, type FunctionDefinition } from '../definition.ts';
import { type Expr, type Literal, literal } from '../expr.ts';
import { booleanColumn, isNullAt, nullsIfAny } from '../kernel.ts';

type HashedSet = Readonly<{ table: KeyTable; hasNull: boolean }>;

const hashedSets = new WeakMap<Uint8Array, HashedSet>();

function hashedSet(packed: Uint8Array): HashedSet {
  const known = hashedSets.get(packed);
  if (known) return known;
  const values = deserialize(packed) as Column;
  const set = { table: new KeyTable(), hasNull: values.nulls?.includes(1) ?? false };
  set.table.add([values], values.length);
  hashedSets.set(packed, set);
  return set;
}

/** `operand IN values` for a column of the operand's type and scale. The column travels as the bytes of one literal. */
export function inSet(operand: Expr, values: Column): Expr {
  const packed = literal(serialize(compactColumn(values)), BYTES);
  return call('in set', [operand, packed, literal(values.length, INT)], BOOLEAN);
}

export const IN_SET: FunctionDefinition = {
  name: 'in set',
  summary: '`in` for a subquery of very many values. Its arguments are the operand, those values and their number.',
  arity: [3, 3],
  bind: (args, name) => call(name, args, BOOLEAN),
  evaluate: ({ args }, rows) => {
    const { table, hasNull } = hashedSet((args[1] as Literal).value as Uint8Array);
    const operand = rows.evaluate(args[0]!);
    const keys = table.find([operand], operand.length);
    const [found, unknown] = [new Uint8Array(keys.length), new Uint8Array(keys.length)];
    for (let row = 0; row < keys.length; row++) {
      if (isNullAt(operand, row) || (hasNull && keys[row] === NO_KEY)) unknown[row] = 1;
      else if (keys[row] !== NO_KEY) found[row] = 1;
    }
    return booleanColumn(found, nullsIfAny(unknown));
  },
};
