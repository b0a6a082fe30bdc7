// V8 marks its whole heap for every 64 MB of buffers that outlive a scavenge, which took a fifth of a large export's
// time. So buffers known to have one reader are freed as soon as the socket has taken them.

/** Buffers that nothing else refers to. An operator that does not pass this on merely leaves them to the collector. */
export type HasSpare = Readonly<{ spare?: readonly ArrayBuffer[] }>;

/** Part of a reply. Its `spare` buffers may be freed once all chunks before it are sent. */
export type Chunk = Uint8Array & HasSpare;

export function spareChunks({ spare }: HasSpare): Chunk[] {
  return spare ? [Object.assign(new Uint8Array(0), { spare })] : [];
}

const { port1: closedPort } = new MessageChannel();
closedPort.close();

/** A closed port drops what is transferred to it. */
export function freeBuffers(buffers: readonly ArrayBuffer[]): void {
  closedPort.postMessage(null, [...buffers]);
}
