import { randomUUID } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { cancelOnHangUp } from '../../core/http/send.ts';
import type { Service } from '../../core/http/server.ts';
import type { Caller } from '../processes/process-list.ts';
import { OWNER, type User } from './roles.ts';
import type { Users } from './users.ts';

const identified = new WeakMap<FastifyRequest, User>();

/** The check that a server runs before it reads a request's body. */
export function authenticator(users: Users | null): Service['authenticate'] {
  if (!users) return null;
  return (request) => {
    const user = users.identify(request.headers.authorization);
    const note = (known: User): void => void identified.set(request, known);
    return user instanceof Promise ? user.then(note) : note(user);
  };
}

/** Also tells the client the id that its statement has in the logs. */
export function callerOf(request: FastifyRequest, reply: FastifyReply): Caller {
  const queryId = randomUUID();
  reply.header('x-query-id', queryId);
  return { user: identified.get(request) ?? OWNER, cancel: cancelOnHangUp(reply), address: request.ip, queryId };
}
