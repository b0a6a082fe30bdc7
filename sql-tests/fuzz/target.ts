import type { Random } from './mutations.ts';

/** A sound input, a way to damage it, and the code that has to cope. */
export type Sample = Readonly<{
  name: string;
  sound: Uint8Array;
  /** `mutateBytes` of `sound` by default. */
  mutate?(random: Random): Uint8Array;
  /** May return, or throw a GrebeError that is not INTERNAL. */
  read(input: Uint8Array): unknown;
}>;

export type Target = Readonly<{
  /** The inputs of the quick run. A long run multiplies this. */
  quickCount: number;
  /** How many seeds in a row go to one sample, where starting on a sample is slow. */
  streak?: number;
  /** `scratch` is an empty folder that is removed after the run. */
  samples(scratch: string): Promise<readonly Sample[]> | readonly Sample[];
}>;

/** What a module of targets exports. */
export type Targets = Readonly<Record<string, Target>>;
