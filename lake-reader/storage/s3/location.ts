import { GrebeError } from '../../../core/errors.ts';

/** Hadoop's `s3a` names the same objects. */
export const S3_URI = /^s3[an]?:\/+/i;

/** `prefix` is empty or ends with a slash. */
export type S3Location = Readonly<{ bucket: string; prefix: string }>;

export function parseS3Location(uri: string): S3Location {
  const [bucket = '', ...parts] = uri.replace(S3_URI, '').replace(/\/+$/, '').split('/');
  if (/^[a-z0-9][\w.-]*$/i.test(bucket) && parts.every((part) => !['', '.', '..'].includes(part)))
    return { bucket, prefix: parts.map((part) => `${part}/`).join('') };
  // It is not repeated, since it may hold credentials.
  const remedy = 'Write s3://bucket/path, and give credentials as AWS tools take them.';
  throw new GrebeError('INVALID_ARGUMENT', `An S3 location is malformed. ${remedy}`);
}

export function s3UriOf({ bucket, prefix }: S3Location): string {
  return `s3://${bucket}/${prefix}`.slice(0, -1);
}
