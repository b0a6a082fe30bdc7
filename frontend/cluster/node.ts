import { GrebeError } from '../../core/errors.ts';
import type { JobResult, JobRunner, WriteJob } from '../../lake-writer/jobs/job.ts';
import type { Backend } from '../../optimizer/fragment.ts';

/** A backend as the frontend uses it: for queries and for writes. */
export type BackendNode = Backend & JobRunner;

/** Hands each job to the backend that has the fewest, and to another if that is lost. A job needs no cache, so it has no home. */
export function leastBusy(nodes: readonly BackendNode[]): JobRunner {
  const running = new Map(nodes.map((node) => [node, 0]));
  async function write(job: WriteJob, untried: readonly BackendNode[]): Promise<JobResult> {
    const chosen = untried.reduce((best, node) => (running.get(node)! < running.get(best)! ? node : best));
    running.set(chosen, running.get(chosen)! + 1);
    try {
      return await chosen.write(job).finally(() => running.set(chosen, running.get(chosen)! - 1));
    } catch (error) {
      const others = untried.filter((node) => node !== chosen);
      // A job only adds files under new names, so running it twice can do no more than leave orphans.
      if (error instanceof GrebeError && error.code === 'BACKEND_UNAVAILABLE' && others.length > 0)
        return write(job, others);
      throw error;
    }
  }
  return { write: (job) => write(job, nodes) };
}
