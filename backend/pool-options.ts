export const POOL_OPTIONS = {
  recordTiming: false,
  // With require(esm) on, Node 20 aborts the process if a thread is ended while it is still loading its modules.
  execArgv: ['--no-experimental-require-module'],
};
