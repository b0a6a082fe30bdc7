import { move, transferableSymbol, valueSymbol, workerData } from 'piscina';
import { buffersOf } from '../core/columns/batch.ts';
import type { Task, TaskResult } from './task.ts';
import { TaskRunner } from './task-runner.ts';

const runner = new TaskRunner(workerData);

export default async function runTask(task: Task): Promise<TaskResult> {
  const result = await runner.run(task);
  const moved = 'batches' in result && task.fragment.source.kind === 'fetch' ? buffersOf(result.batches) : [];
  // Only a fetch is sure to have made its buffers afresh. A scan's may be cached pages, which must stay.
  return moved.length === 0
    ? result
    : (move({ [transferableSymbol]: moved, [valueSymbol]: result }) as unknown as TaskResult);
}
