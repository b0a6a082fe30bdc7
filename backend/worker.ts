import { workerData } from 'piscina';
import type { Task, TaskResult } from './task.ts';
import { TaskRunner } from './task-runner.ts';

const runner = new TaskRunner(workerData);

export default function runTask(task: Task): Promise<TaskResult> {
  return runner.run(task);
}
