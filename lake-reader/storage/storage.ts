/**
 * A warehouse's files. Paths are relative to its root and use `/`; one that would leave the root is refused.
 * Reading a file that is not there fails with MISSING_FILE.
 */
export interface Storage {
  /** The whole file. */
  read(path: string): Promise<Uint8Array>;
  /** Fills `target` from `offset`. A file that ends sooner fails with DAMAGED_FILE. */
  readInto(path: string, offset: number, target: Uint8Array): Promise<void>;
  /** Like `readInto`, for many parts of one file. */
  readSpans(path: string, spans: Spans, target: Uint8Array): Promise<void>;
  /** A token that changes whenever the file is replaced, or null if there is no such file. */
  version(path: string): Promise<string | null>;
  /** The names directly under a directory, in no order; none if it does not exist. */
  list(directory: string): Promise<string[]>;
  /** Every file beneath a directory, at any depth. */
  walk(directory: string): Promise<StoredFile[]>;

  // Whatever these write is durable once they return, and missing parent directories are made.

  /** Starts a file under a name that has never been used. */
  create(path: string): Promise<OutputFile>;
  /** Makes the whole file appear at once, unless it exists. Of several racing callers, in any process, one gets true. */
  putIfAbsent(path: string, bytes: Uint8Array): Promise<boolean>;
  /** Replaces a hint at once. Unlike the others it may be lost in a crash. */
  putHint(path: string, bytes: Uint8Array): Promise<void>;
  /** False if it was already there. */
  makeDirectory(path: string): Promise<boolean>;
  /** Does nothing if the file is not there. */
  delete(path: string): Promise<void>;
  /** Removes a directory and all beneath it. No reader sees it half gone under its own name. */
  deleteTree(directory: string): Promise<void>;
}

/** For each part: where it lies in the file, where it goes in the target, and its length. */
export type Spans = Readonly<{ offsets: number[]; places: number[]; lengths: number[] }>;

export type StoredFile = Readonly<{ path: string; size: number; modifiedMillis: number }>;

export interface OutputFile {
  /** The bytes written so far. */
  readonly size: number;
  /** Appends. The caller may reuse the buffers once this returns. */
  write(...chunks: readonly Uint8Array[]): Promise<void>;
  close(): Promise<void>;
  /** Gives up and removes what was written. */
  abort(): Promise<void>;
}

/** Creates a file from what `fill` writes, and returns its size. If that fails, no file is left. */
export async function writeFile(
  storage: Storage,
  path: string,
  fill: (output: OutputFile) => Promise<void>,
): Promise<number> {
  const output = await storage.create(path);
  try {
    await fill(output);
    await output.close();
    return output.size;
  } catch (error) {
    await output.abort();
    throw error;
  }
}

export async function readRange(storage: Storage, path: string, offset: number, length: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(length);
  await storage.readInto(path, offset, bytes);
  return bytes;
}
