import type { ColumnId } from '../../core/columns/batch.ts';
import { columnsUsedBy } from '../../core/expressions/expr.ts';
import { ROW_ADDRESS } from '../../core/operators/scan-columns.ts';
import { outputsOf, type Plan } from '../plan.ts';

/**
 * Drops the columns that nothing above needs. A search then reads the vector column only if the query selects it.
 *     project id            =>   project id
 *       scan id, v, tenant         scan id
 */
export function pruneColumns(root: Plan): Plan {
  return keepOnly(root, new Set(outputsOf(root).map((column) => column.id)));
}

function keepOnly(plan: Plan, needed: ReadonlySet<ColumnId>): Plan {
  switch (plan.kind) {
    case 'scan':
    case 'vectorSearch':
      return { ...plan, columns: plan.columns.filter((id) => needed.has(id)) };
    case 'singleRow':
      return plan;
    case 'project': {
      const outputs = plan.outputs.filter(({ id }) => needed.has(id));
      return { ...plan, outputs, input: keepOnly(plan.input, columnsUsedBy(outputs.map(({ expr }) => expr))) };
    }
    case 'filter':
      return { ...plan, input: keepOnly(plan.input, columnsUsedBy([plan.condition], new Set(needed))) };
    case 'topK':
      return {
        ...plan,
        input: keepOnly(
          plan.input,
          columnsUsedBy(
            plan.keys.map(({ expr }) => expr),
            new Set(needed),
          ),
        ),
      };
    case 'limit':
      return { ...plan, input: keepOnly(plan.input, needed) };
    case 'gather':
      return { ...plan, input: keepOnly(plan.input, new Set(needed).add(ROW_ADDRESS.id)) };
  }
}
