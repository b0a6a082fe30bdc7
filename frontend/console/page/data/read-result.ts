import type { Ending, Result } from './result.ts';
import { brokenOff, post, type Request } from './server.ts';

/** Runs a statement and fills `result` as the reply arrives. If it fills up, this hangs up and gives no ending. */
export async function readResult(request: Request, result: Result, signal: AbortSignal): Promise<Ending | undefined> {
  const reader = (await post(request, signal)).body!.getReader();
  try {
    while (!result.isFull) {
      const { done, value } = await reader.read();
      if (done) return result.ending();
      result.add(value);
    }
    await reader.cancel();
    return undefined;
  } catch {
    throw brokenOff(signal);
  }
}
