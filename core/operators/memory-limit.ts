import { GrebeError } from '../errors.ts';
import { MiB } from '../limits.ts';

/** `work` begins a sentence, and `remedy` is followed by "or raise the setting". */
export function checkMemory(bytes: number, memoryLimit: number, work: string, remedy: string): void {
  if (bytes <= memoryLimit) return;
  const need = `${work} needs more than the ${Math.ceil(memoryLimit / MiB)} MiB that exec_mem_limit allows`;
  throw new GrebeError('LIMIT_EXCEEDED', `${need}. ${remedy} or raise the setting.`);
}
