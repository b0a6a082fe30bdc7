import { realpathSync } from 'node:fs';
import { GrebeError } from '../../core/errors.ts';

// A manifest may name a file by an absolute URI. Paimon writes those without percent-encoding.

export const LOCAL_URI: RegExp = /^file:\/+/;
/** The kinds of URI that a warehouse can hold. */
export const EXTERNAL_URI = /^(file|s3[an]?):\//i;

/** The path under which the warehouse that holds `directory` is asked for a URI: behind its mount, if it has one. */
export function uriBeside(directory: string, uri: string): string {
  return (/^\/.*?\/\//.exec(directory)?.[0] ?? '') + uri;
}

/** The URI of a file in the warehouse at `root`, which is an absolute path or an S3 location. */
export function uriAt(root: string, path: string): string {
  return EXTERNAL_URI.test(path) ? path : `${root[0] === '/' ? 'file://' : ''}${root}/${path}`;
}

/** The path of a `file:` URI from `root`. The caller still has to refuse one that climbs out again. */
export function pathWithin(root: string, uri: string): string {
  const absolute = uri.replace(LOCAL_URI, '/');
  const base = absolute.startsWith(`${root}/`) ? root : realpathSync.native(root);
  if (absolute.startsWith(`${base}/`)) return absolute.slice(base.length + 1);
  throw outsideWarehouse(uri);
}

export function outsideWarehouse(uri: string): GrebeError {
  const problem = `The external path ${JSON.stringify(uri)} lies outside the warehouse.`;
  return new GrebeError('FORBIDDEN', `${problem} Rewrite the table's files inside it.`);
}
