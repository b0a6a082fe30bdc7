import type { Job } from './attempts.ts';
import { TARGETS } from './targets/all.ts';

/**
 * The jobs that GREBE_FUZZ asks for. It is a list of words, and without any the quick run is made.
 *   x100        a hundred times as many inputs
 *   avro        only the targets that are named
 *   avro:1234   only this seed; avro:1000-2000 runs a range
 */
export function jobsOf(request = ''): Job[] {
  const words = request.split(/[\s,]+/).filter(Boolean);
  const scale = words.find((word) => /^x\d+$/.test(word));
  const named = words.filter((word) => word !== scale);
  return (named.length > 0 ? named : Object.keys(TARGETS)).map((word) => {
    const [, target = '', first, last = first] = /^([^:]+)(?::(\d+)(?:-(\d+))?)?$/.exec(word) ?? [];
    const quickCount = TARGETS[target]?.quickCount;
    if (!quickCount) throw new Error(`GREBE_FUZZ has "${word}". The targets are ${Object.keys(TARGETS).join(', ')}.`);
    if (first) return { target, first: Number(first), end: Number(last) + 1 };
    return { target, first: 0, end: quickCount * Number(scale?.slice(1) ?? 1) };
  });
}
