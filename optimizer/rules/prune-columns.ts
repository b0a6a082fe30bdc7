import type { ColumnId } from '../../core/columns/batch.ts';
import { columnsUsedBy, type Expr } from '../../core/expressions/expr.ts';
import { exprsOf } from '../../core/operators/operator.ts';
import { QUERY_NUMBER, ROW_ADDRESS, SCORE } from '../../core/operators/scan-columns.ts';
import { windowExprs } from '../../core/operators/window.ts';
import { mapPlanExprs, mapRoutes } from '../pipeline.ts';
import { idsOf, type Lateral, type Plan } from '../plan.ts';

type Needed = ReadonlySet<ColumnId>;

/**
 * Drops the columns that nothing above needs. A search then reads the vector column only if the query selects it.
 *     project id            =>   project id
 *       scan id, v, tenant         scan id
 */
export function pruneColumns(plan: Plan, needed: Needed): Plan {
  const using = (exprs: readonly Expr[]): Needed => columnsUsedBy(exprs, new Set(needed));
  switch (plan.kind) {
    case 'scan':
    case 'vectorSearch':
    case 'termSearch': {
      const read = { ...plan, columns: plan.columns.filter((id) => needed.has(id)) };
      return read.kind !== 'termSearch' && read.scoring && !needed.has(SCORE.id)
        ? { ...read, scoring: undefined }
        : read;
    }
    case 'fusion':
      return mapRoutes(plan, (route) => pruneColumns(route, idsOf(plan)));
    case 'singleRow':
    case 'values':
      return plan;
    case 'join': {
      const outputs = new Set([...needed].filter((id) => plan.broadcast || id !== ROW_ADDRESS.id));
      const below = columnsUsedBy(
        [...(plan.keys?.flat() ?? []), ...(plan.condition ? [plan.condition] : [])],
        new Set(outputs),
      );
      const ofRight = new Set([...below].filter((id) => id !== ROW_ADDRESS.id));
      return { ...plan, outputs, left: pruneColumns(plan.left, below), right: pruneColumns(plan.right, ofRight) };
    }
    case 'union': {
      const columns = plan.columns.filter(({ id }) => needed.has(id));
      return {
        ...plan,
        columns,
        branches: plan.branches.map((branch) => pruneColumns(branch, columnsUsedBy(columns))),
      };
    }
    case 'window': {
      const window = { ...plan, calls: plan.calls.filter(({ id }) => needed.has(id)) };
      if (window.calls.length === 0) return pruneColumns(plan.input, needed);
      return { ...window, input: pruneColumns(plan.input, using(windowExprs(window))) };
    }
    case 'lateral':
      return pruneLateral(plan, needed);
    case 'gather':
      return { ...plan, input: pruneColumns(plan.input, using([ROW_ADDRESS])) };
    case 'materialize': {
      const early = new Set([...using([ROW_ADDRESS])].filter((id) => !plan.columns.includes(id)));
      const [input, columns] = [pruneColumns(plan.input, early), plan.columns.filter((id) => needed.has(id))];
      return columns.length > 0 ? { ...plan, input, columns } : input;
    }
    case 'project': {
      const outputs = plan.outputs.filter(({ id }) => needed.has(id));
      return { ...plan, outputs, input: pruneColumns(plan.input, columnsUsedBy(outputs.map(({ expr }) => expr))) };
    }
    case 'aggregate':
      return { ...plan, input: pruneColumns(plan.input, columnsUsedBy(exprsOf(plan))) };
    default:
      return { ...plan, input: pruneColumns(plan.input, using(exprsOf(plan))) };
  }
}

function pruneLateral(lateral: Lateral, needed: Needed): Lateral {
  const { left, right, batch } = lateral;
  const kept =
    right.kind === 'project' ? { ...right, outputs: right.outputs.filter(({ id }) => needed.has(id)) } : right;
  const forLeft = new Set([...needed].filter((id) => id !== ROW_ADDRESS.id));
  mapPlanExprs(kept, (expr) => {
    columnsUsedBy([expr], forLeft);
    return expr;
  });
  const pruned = batch && { ...batch, plan: pruneColumns(batch.plan, idsOf(kept).add(QUERY_NUMBER.id)) };
  return { ...lateral, left: pruneColumns(left, forLeft), right: kept, ...(pruned && { batch: pruned }) };
}
