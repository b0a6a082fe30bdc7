import type { Ladder, Search } from './contender.ts';
import { type Course, type Entry, tryOut } from './measure.ts';
import { hasLevelledOff } from './tune.ts';

const FULL_RECALL = 0.999;
/** The rough times that prune a sweep may be off by this factor. */
const SLACK = 1.5;

/** About every doubling of the width. */
function coarse(ladder: Ladder): Ladder {
  let last = 0;
  return ladder.filter(({ nprobe, ef }) => {
    const width = nprobe ?? ef ?? 1;
    if (width < 1.9 * last) return false;
    last = width;
    return true;
  });
}

/**
 * The settings for a curve of recall against speed. Each ladder is climbed until it gains no more, and a setting is left
 * out if one of another ladder finds as much in clearly less time.
 */
export async function sweep(course: Course, search: Search): Promise<Entry[]> {
  console.error(`Sweeping the settings of ${course.contender.name} at K = ${search.k}...`);
  const tried: Readonly<{ entry: Entry; ladder: Ladder; recall: number; ms: number }>[] = [];
  for (const ladder of course.contender.ladders(search)) {
    let narrower = 0;
    for (const setting of coarse(ladder)) {
      const entry = { ...course, setting };
      const { recall, ms } = await tryOut(entry, search);
      tried.push({ entry, ladder, recall, ms });
      if (recall >= FULL_RECALL || hasLevelledOff(narrower, recall)) break;
      narrower = recall;
    }
  }
  const isBeaten = ({ ladder, recall, ms }: (typeof tried)[number]): boolean =>
    tried.some((other) => other.ladder !== ladder && other.recall >= recall && SLACK * other.ms < ms);
  return tried.filter((each) => !isBeaten(each)).map(({ entry }) => entry);
}
