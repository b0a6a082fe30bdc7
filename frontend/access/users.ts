import { hash, randomBytes } from 'node:crypto';
import { readFileSync, watchFile } from 'node:fs';
import { Slots } from '../../core/concurrency.ts';
import { GrebeError, messageOf } from '../../core/errors.ts';
import { log } from '../../core/log.ts';
import { type Account, matchesPassword, parseAccounts, passwordVerifier, tokenVerifier } from './credentials.ts';
import type { User } from './roles.ts';

/** Passwords are checked one at a time, so guessing takes one core at most and delays nobody who is logged in. */
const MOST_WAITING_CHECKS = 32;
const RELOAD_MILLISECONDS = 1000;

/** The accounts of a server. */
export class Users {
  #accounts: readonly Account[];
  /** Passwords that have passed or are being checked, under a keyed hash. */
  #checked = new Map<string, User | Promise<User>>();
  readonly #pepper = randomBytes(16).toString('hex');
  /** What each user proved when they logged in. */
  readonly #proofs = new WeakMap<User, string>();
  readonly #checks = new Slots(1);

  constructor(accounts: readonly Account[]) {
    this.#accounts = accounts;
  }

  /** Those of a file, which is read again when it changes, and `admin` if it has a password. Null without either. */
  static async open(file: string | undefined, adminPassword: string | undefined): Promise<Users | null> {
    if (file === undefined && adminPassword === undefined) return null;
    if (adminPassword === '') throw new GrebeError('INVALID_ARGUMENT', 'The admin password is empty. Give one.');
    const given: Account[] = adminPassword
      ? [{ name: 'admin', role: 'admin', verifier: await passwordVerifier(adminPassword) }]
      : [];
    if (file === undefined) return new Users(given);
    const users = new Users([...given, ...readAccounts(file)]);
    watchFile(file, { interval: RELOAD_MILLISECONDS, persistent: false }, () => {
      try {
        users.#accounts = [...given, ...readAccounts(file)];
        users.#checked = new Map();
        log.info('users read again');
      } catch (error) {
        log.error({ error: messageOf(error) }, 'the users stay as they were');
      }
    });
    return users;
  }

  /** From an Authorization header. */
  identify(authorization: string | undefined): User | Promise<User> {
    const [, scheme, credentials = ''] = /^(basic|bearer) +(\S+)$/i.exec(authorization ?? '') ?? [];
    if (scheme?.toLowerCase() === 'bearer') return this.#byToken(credentials) ?? refuse();
    const [, name, password] = /^(.*?):(.*)$/s.exec(Buffer.from(credentials, 'base64').toString()) ?? [];
    if (name !== undefined) return this.logIn(name, password!);
    throw new GrebeError('UNAUTHENTICATED', 'This server needs credentials. Give a user and password, or a token.');
  }

  /** A user's token also serves as their password. */
  logIn(name: string, password: string): User | Promise<User> {
    const [checked, key] = [this.#checked, hash('sha256', `${this.#pepper}${name}:${password}`, 'base64')];
    const known = checked.get(key) ?? this.#byToken(password, name);
    if (known) return known;
    if (this.#checks.waiting >= MOST_WAITING_CHECKS)
      throw new GrebeError('SERVER_BUSY', 'Too many passwords are waiting to be checked. Try again shortly.');
    const checking = this.#check(name, password);
    checked.set(key, checking);
    checking.then(
      (user) => checked.set(key, user),
      () => checked.delete(key),
    );
    return checking;
  }

  async #check(name: string, password: string): Promise<User> {
    await this.#checks.take();
    const account = this.#accounts.find((each) => each.name === name && each.verifier.startsWith('scrypt:'));
    const matches = await matchesPassword(account?.verifier, password).finally(() => this.#checks.give());
    if (matches) return this.#userOf(account!);
    // An unknown name may be a password that was typed in the wrong place.
    log.warn({ user: account?.name }, 'wrong password');
    return refuse();
  }

  #byToken(token: string, name?: string): User | undefined {
    const verifier = tokenVerifier(token);
    const account = this.#accounts.find((each) => each.verifier === verifier && each.name === (name ?? each.name));
    return account && this.#userOf(account);
  }

  /** For a connection that stays open: its user's role now, unless their password or token has been changed or removed. */
  current(user: User): User {
    const proof = this.#proofs.get(user);
    const account = this.#accounts.find(({ name, verifier }) => name === user.name && verifier === proof) ?? refuse();
    return account.role === user.role ? user : this.#userOf(account);
  }

  #userOf({ name, role, verifier }: Account): User {
    const user = { name, role };
    this.#proofs.set(user, verifier);
    return user;
  }
}

function refuse(): never {
  throw new GrebeError('UNAUTHENTICATED', 'The user, password or token is wrong. Check them and try again.');
}

function readAccounts(file: string): Account[] {
  try {
    return parseAccounts(readFileSync(file, 'utf8'), file);
  } catch (error) {
    if (error instanceof GrebeError) throw error;
    throw new GrebeError('INVALID_ARGUMENT', `Cannot read the users: ${messageOf(error)}. Check --users.`);
  }
}
