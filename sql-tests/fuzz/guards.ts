import { GrebeError } from '../../core/errors.ts';
import { MiB } from '../../core/limits.ts';

// A decoder's exceptions are reported as damage, so a fault that one hides is noted here as well as thrown.

/** No sample is over a megabyte. */
const HUGE_BYTES = 64 * MiB;

let noted: Error | null = null;

export function fault(problem: string): never {
  const error = new Error(problem);
  noted ??= error;
  throw error;
}

function requireModest(bytes: number): void {
  if (bytes > HUGE_BYTES) fault(`A huge allocation of ${bytes} bytes`);
}

/** Untouched memory shows in no measure of the process, so the requests themselves are watched. */
export function watchAllocations(): void {
  const arrays = [Uint8Array, Int8Array, Uint16Array, Int16Array, Uint32Array, Int32Array, Float32Array, Float64Array];
  for (const type of [...arrays, BigInt64Array, BigUint64Array]) {
    const construct = (_: unknown, args: unknown[], kind: NewableFunction): object => {
      if (typeof args[0] === 'number') requireModest(args[0] * type.BYTES_PER_ELEMENT);
      return Reflect.construct(type, args, kind === watched ? type : kind);
    };
    const watched: unknown = new Proxy(type, { construct });
    Object.assign(globalThis, { [type.name]: watched });
  }
  watchCalls(Buffer, ['alloc', 'allocUnsafe', 'allocUnsafeSlow'], 1);
  watchCalls(WebAssembly.Memory.prototype, ['grow'], 65_536);
}

function watchCalls(owner: object, names: readonly string[], unitBytes: number): void {
  for (const name of names) {
    const apply = (original: () => unknown, self: unknown, args: number[]): unknown => {
      requireModest(args[0]! * unitBytes);
      return Reflect.apply(original, self, args);
    };
    Reflect.set(owner, name, new Proxy(Reflect.get(owner, name), { apply }));
  }
}

export type Outcome = 'accepted' | 'refused' | Error;

export async function outcomeOf(read: () => unknown): Promise<Outcome> {
  noted = null;
  try {
    await read();
    return noted ?? 'accepted';
  } catch (thrown) {
    return noted ?? faultIn(thrown) ?? 'refused';
  }
}

function faultIn(thrown: unknown): Error | null {
  const error = GrebeError.from(thrown);
  if (error.cause instanceof WebAssembly.RuntimeError) return error.cause;
  if (error.code !== 'INTERNAL') return null;
  return error.cause instanceof Error ? error.cause : error;
}
