import { setUpJava } from './setup.ts';

/** Builds both oracles before any test's clock starts. */
export default async function setUpOracles(): Promise<void> {
  await setUpJava();
}
