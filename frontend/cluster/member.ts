import { GrebeError } from '../../core/errors.ts';
import type { JobRunner } from '../../lake-writer/jobs/job.ts';
import type { Backend, BackendStatus } from '../../optimizer/fragment.ts';

/** A backend as the frontend uses it: for queries and for writes. */
export type BackendNode = Backend & JobRunner;

const SLOW_CHECK_MILLISECONDS = 250;

/** A backend, and what the frontend has lately seen of it. */
export class Member {
  readonly node: BackendNode;
  /** Why it is taken to be down; null while it is up. */
  problem: GrebeError | null = null;
  status: BackendStatus | null = null;
  heardAtMillis: number | null = null;
  /** When the health check that is still unanswered was sent. */
  askedAt: number | null = null;
  /** The requests under way, which are cancelled if it stops answering. */
  readonly requests = new Set<AbortController>();

  constructor(node: BackendNode) {
    this.node = node;
  }

  get isUp(): boolean {
    return this.problem === null;
  }

  /** Down, or slow to answer a health check. */
  get isSilent(): boolean {
    return !this.isUp || (this.askedAt !== null && performance.now() - this.askedAt > SLOW_CHECK_MILLISECONDS);
  }

  /** Addresses from DNS change when a container restarts, while its host name and its disk cache may stay. */
  get placedAs(): string {
    return this.node.isDiscovered && this.status ? this.status.host : this.node.name;
  }
}

export function isUnavailable(error: unknown): error is GrebeError {
  return error instanceof GrebeError && error.code === 'BACKEND_UNAVAILABLE';
}
