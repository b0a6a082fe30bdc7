export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

/** What Grebe refuses. docs/limits.md lists the same figures for users, and a test compares the two. */
export const LIMITS = {
  requestBytes: 16 * MiB, // An IN list of 100,000 long strings, or hundreds of 2,048-float vectors as text.
  requestBrackets: 1_000_000, // Three bytes of JSON can make an array of sixty, so they are counted before they are built.
  expressionDepth: 200, // Parentheses, calls and casts; deeper trees would exhaust the parser's stack.
  operatorChain: 500, // Levels of one expression, as in a + b + c + ..; AND and OR chains are flat and do not count.
  statementTokens: 1_000_000, // Words, symbols and values. A list of numbers in brackets is one.
  parsedTokens: 100_000, // The same with each IN list of constants as one; the parser needs about a second for these.
  queryDepth: 64, // Subqueries, CTEs and joins in parentheses, one within another.
  relations: 500, // Tables, joins and subqueries in one statement. A CTE counts at each use, so a chain can double.
  subqueryValues: 4_000_000, // Of one IN (SELECT ..), which are sent to every backend.
  subqueryBytes: 256 * MiB, // The same values; 4 million strings of 60 bytes.
  computedBytes: 256 * MiB, // What a function that makes values longer may return for one batch.
  vectorDimensions: 65_536, // 256 KiB per vector; the widest embedding models give 4,096.
  decompressedBytes: 1 * GiB, // One Parquet page or Avro block; writers aim at 1 MiB.
  loadedRowBytes: 64 * MiB, // One row of a load, as text or decoded. It also bounds what an unclosed quote swallows.
  arrowBatchBytes: 2 * GiB, // One record batch of a load, which is held whole; offsets within it are 32 bits.
  commitAttempts: 50, // Lost races for the next snapshot, over some 20 seconds, before a writer is told.
  runningStatements: 64, // On one frontend, and as many again that have run for over a second.
  queuedStatements: 1024, // Waiting for their turn; any more are answered 429.
  httpConnections: 4096, // On one server: the running and queued statements, and room for idle connections.
  mysqlConnections: 1024, // On one frontend, logged in or not; Doris's default too.
  mysqlPacketBytes: 64 * MiB, // One command, and all that a connection's prepared statements hold; MySQL's default.
  preparedStatements: 1024, // Open on one connection; drivers cache 25 to 250 by default.
  preparedParameters: 0xffff, // The protocol counts them in two bytes.
  openCursors: 16, // On one connection; each holds a running statement's place.
  mysqlLoginBytes: 64 * KiB, // One packet from a client that has not logged in yet.
  userVariableBytes: 4 * MiB, // All @variables of one connection.
} as const;

/** The size that scans aim at. Bytes, since 4,096 rows are 16 KiB of integers but 32 MiB of 2,048-float vectors. */
export const BATCH_BYTES = 8 * MiB;
