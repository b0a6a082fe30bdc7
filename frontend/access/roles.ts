import { GrebeError } from '../../core/errors.ts';
import type { Statement } from '../sql/syntax.ts';

/** Each may do what those before it may. */
export const ROLES = ['read', 'write', 'admin'] as const;
export type Role = (typeof ROLES)[number];

export type User = Readonly<{ name: string; role: Role }>;

/** Whoever can open the warehouse themselves, or reach a server that has no users. */
export const OWNER: User = { name: 'root', role: 'admin' };

/** A procedure asks for more if it needs to. */
export const NEEDED: Readonly<Record<Statement['kind'] | 'merge', Role>> = {
  query: 'read',
  explain: 'read',
  set: 'read',
  use: 'read',
  call: 'read',
  kill: 'read',
  describe: 'read',
  showCatalogs: 'read',
  showDatabases: 'read',
  showTables: 'read',
  showPartitions: 'read',
  showVariables: 'read',
  showCreateTable: 'read',
  showProperties: 'read',
  showProcesses: 'read',
  insert: 'write',
  update: 'write',
  delete: 'write',
  merge: 'write',
  truncate: 'write',
  createTable: 'write',
  createTableAs: 'write',
  alterTable: 'write',
  createDatabase: 'write',
  dropTable: 'admin',
  dropDatabase: 'admin',
  createCatalog: 'admin',
  dropCatalog: 'admin',
  showCreateCatalog: 'admin',
  showBackends: 'admin',
};

export function requireRole({ name, role }: User, needed: Role): void {
  if (ROLES.indexOf(role) >= ROLES.indexOf(needed)) return;
  throw new GrebeError(
    'FORBIDDEN',
    `This needs the role ${needed}, and ${name} has ${role}. Ask for it, or log in as another user.`,
  );
}

export function authorize(user: User, { kind }: Statement): void {
  requireRole(user, NEEDED[kind]);
}
