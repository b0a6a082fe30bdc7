import { destination, type Logger, pino, stdTimeFunctions } from 'pino';
import { GrebeError } from './errors.ts';

/** One JSON object a line, on standard error. Nothing that is logged may hold SQL text, headers or options. */
export const log: Logger = pino(
  {
    level: process.env.GREBE_LOG_LEVEL ?? 'info',
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
  },
  destination({ fd: 2, sync: true }),
);

/** Like `GrebeError.from`, for a place that a bug's stack trace does not get past. */
export function loggedError(thrown: unknown, queryId?: string): GrebeError {
  if (!(thrown instanceof GrebeError)) log.error({ queryId, stack: (thrown as Error)?.stack }, 'internal error');
  return GrebeError.from(thrown);
}

/** What may be logged of an error. One that is the caller's fault can quote their values, so it gives only its code. */
export function errorFields(thrown: unknown): object {
  const { code, message, status } = GrebeError.from(thrown);
  return { code, ...(status >= 500 && { error: message }) };
}
