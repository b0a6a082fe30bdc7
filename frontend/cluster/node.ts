import type { JobRunner } from '../../lake-writer/jobs/job.ts';
import type { Backend } from '../../optimizer/fragment.ts';

/** A backend as the frontend uses it: for queries and for writes. */
export type BackendNode = Backend & JobRunner;

/** Hands each job to the backend that has the fewest. A job needs no cache, so it has no home. */
export function leastBusy(nodes: readonly BackendNode[]): JobRunner {
  const running = nodes.map(() => 0);
  return {
    async write(job) {
      const chosen = running.indexOf(Math.min(...running));
      running[chosen]!++;
      try {
        return await nodes[chosen]!.write(job);
      } finally {
        running[chosen]!--;
      }
    },
  };
}
