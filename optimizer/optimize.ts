import type { Plan } from './plan.ts';
import { distribute } from './rules/distribute.ts';
import { pruneColumns } from './rules/prune-columns.ts';
import { pushFilterIntoScan } from './rules/push-filter-into-scan.ts';
import { useVectorSearch } from './rules/use-vector-search.ts';
import type { SearchSettings } from './search-settings.ts';

export function optimize(bound: Plan, settings: SearchSettings): Plan {
  const filtered = bottomUp(bound, pushFilterIntoScan);
  const searched = bottomUp(filtered, (node) => useVectorSearch(node, settings));
  return pruneColumns(distribute(searched));
}

/** A rule returns the node itself where it does not apply. */
function bottomUp(plan: Plan, rule: (node: Plan) => Plan): Plan {
  return rule('input' in plan ? { ...plan, input: bottomUp(plan.input, rule) } : plan);
}
