/**
 * A warehouse's files. Paths are relative to its root and use `/`; one that would leave the root is refused.
 * Reading a file that is not there fails with MISSING_FILE.
 */
export interface Storage {
  /** The whole file. */
  read(path: string): Promise<Uint8Array>;
  /** Fills `target` from `offset`. A file that ends sooner fails with DAMAGED_FILE. */
  readInto(path: string, offset: number, target: Uint8Array): Promise<void>;
  /** A token that changes whenever the file is replaced, or null if there is no such file. */
  version(path: string): Promise<string | null>;
  /** The names directly under a directory, in no order; none if it does not exist. */
  list(directory: string): Promise<string[]>;
}

export async function readRange(storage: Storage, path: string, offset: number, length: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(length);
  await storage.readInto(path, offset, bytes);
  return bytes;
}
