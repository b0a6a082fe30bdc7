import { type Batch, concatBatches } from '../../core/columns/batch.ts';
import { fuse } from '../../core/operators/fusion.ts';
import { collect } from '../../core/operators/run.ts';
import type { Fusion } from '../../optimizer/plan.ts';
import type { Execution } from './execution.ts';
import type { Execute } from './join.ts';

/** The routes run at the same time. */
export async function* fusedRows(execution: Execution, fusion: Fusion, execute: Execute): AsyncIterable<Batch> {
  const found = await Promise.all(fusion.routes.map(({ plan }) => collect(execute(execution, plan))));
  const routes = fusion.routes.flatMap(({ measure, weight }, at) =>
    found[at]!.length > 0 ? [{ rows: concatBatches(found[at]!), measure, weight }] : [],
  );
  const fused = fuse(routes, fusion.ranker, fusion.limit);
  if (fused.rowCount > 0) yield fused;
}
