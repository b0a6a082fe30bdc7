import { columnsUsedBy, conjunction, conjuncts, type Expr } from '../../core/expressions/expr.ts';
import type { Plan } from '../plan.ts';

/**
 * Has the scan apply the filter, so that it comes before any search and can prune what is read.
 *     filter day = '2027-01-01' AND tenant = 3   =>   scan items partitions: day = '2027-01-01', filter: tenant = 3
 *       scan items
 */
export function pushFilterIntoScan(node: Plan): Plan {
  if (node.kind !== 'filter' || node.input.kind !== 'scan') return node;
  const { partitionColumns } = node.input.table;
  const onPartition = (term: Expr): boolean => [...columnsUsedBy([term])].every((id) => partitionColumns.includes(id));
  const terms = conjuncts(node.condition);
  const partitionFilter = conjunction(terms.filter(onPartition));
  const filter = conjunction(terms.filter((term) => !onPartition(term)));
  return { ...node.input, filter, ...(partitionFilter && { partitionFilter }) };
}
