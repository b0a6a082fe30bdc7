import { splitAggregate } from '../../core/operators/aggregate.ts';
import type { Operator } from '../../core/operators/operator.ts';
import { estimateRows } from '../estimates.ts';
import { type Pipeline, pipelineOf, planOf } from '../pipeline.ts';
import type { Plan } from '../plan.ts';

/** Every thread of every backend gets a copy of the right side and hashes it. */
const MOST_BROADCAST_ROWS = 1_000_000;

/**
 * Under an aggregate, sends a join's smaller side to the backends, so that only groups come back. Without one, the
 * joined rows would be more to send than the scan's. It runs last, on pruned plans.
 *     aggregate              =>   aggregate, final
 *       join                        gather
 *         gather                      aggregate, partial
 *           scan facts                  join
 *         shops                           scan facts
 *                                         shops
 */
export function broadcastJoins(pipeline: Pipeline): Pipeline {
  const { source, operators } = pipeline;
  const cut = operators.findIndex((operator) => !isRowByRow(operator));
  const aggregate = operators[cut];
  if (source.kind !== 'join' || aggregate?.kind !== 'aggregate') return pipeline;
  const split = splitAggregate(aggregate);
  const joined = split && onBackends(planOf({ source, operators: operators.slice(0, cut) }));
  return joined
    ? {
        source: { kind: 'gather', input: { ...split.partial, input: joined } },
        operators: [...split.final, ...operators.slice(cut + 1)],
      }
    : pipeline;
}

function isRowByRow({ kind }: Operator): boolean {
  return kind === 'filter' || kind === 'project';
}

/** The plan without the gather beneath it; null unless it gives the same rows when run on parts of that gather's table. */
function onBackends(plan: Plan): Plan | null {
  const { source, operators } = pipelineOf(plan);
  if (!operators.every(isRowByRow)) return null;
  if (source.kind === 'gather') {
    const below = pipelineOf(source.input);
    return below.source.kind === 'scan' && below.operators.every(isRowByRow)
      ? planOf({ source: source.input, operators })
      : null;
  }
  // No one backend can tell that a right row has no match.
  if (source.kind !== 'join' || source.type === 'right' || source.type === 'full') return null;
  const left = estimateRows(source.right) <= MOST_BROADCAST_ROWS && onBackends(source.left);
  return left ? planOf({ source: { ...source, left }, operators }) : null;
}
