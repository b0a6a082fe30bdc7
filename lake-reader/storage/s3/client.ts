import { setTimeout as sleep } from 'node:timers/promises';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import aws4 from 'aws4';
import { XMLParser } from 'fast-xml-parser';
import { Agent, type Dispatcher } from 'undici';
import { count } from '../../../core/counters.ts';
import { GrebeError, messageOf } from '../../../core/errors.ts';

export type S3Request = Readonly<{
  method: Dispatcher.HttpMethod;
  key: string;
  query?: Readonly<Record<string, string>>;
  headers?: Readonly<Record<string, string>>;
  body?: Buffer;
  /** Statuses from 300 up that answer the request. Any other is a failure. */
  expected?: readonly number[];
}>;

export type S3Reply = Readonly<{
  status: number;
  headers: Readonly<Record<string, string | undefined>>;
  body: Uint8Array;
  /** An earlier attempt failed, and may have taken effect all the same. */
  repeated: boolean;
}>;

/** With the waits between them these span about ten seconds. */
const ATTEMPTS = 14;
const LONGEST_WAIT_MILLISECONDS = 2000;
const SILENCE_MILLISECONDS = 20_000;
/** A cold search of 32 buckets asks for some 500 lists at once. */
const CONNECTIONS = 256;
/** Failures that S3 documents as worth another try, though their status is 4xx. */
const PASSING_CODES = new Set(['RequestTimeout', 'ConditionalRequestConflict', 'OperationAborted', 'ExpiredToken']);
const REMEDIES: Readonly<Record<number, string>> = {
  403: 'Check the credentials, the clock, and that they allow listing the bucket.',
  404: 'Check the name of the bucket.',
};

const agent = new Agent({
  connections: CONNECTIONS,
  headersTimeout: SILENCE_MILLISECONDS,
  bodyTimeout: SILENCE_MILLISECONDS,
});
const credentials = defaultProvider();
const parser = new XMLParser({
  parseTagValue: false,
  trimValues: false,
  htmlEntities: true,
  isArray: (name, path) => ['Contents', 'CommonPrefixes'].includes(name) || path === 'DeleteResult.Error',
});

export function parseXml<T>(body: Uint8Array): Partial<T> {
  return parser.parse(new TextDecoder().decode(body));
}

/** Signs and sends requests for one bucket, and repeats those that fail in passing. */
export class S3Client {
  readonly #bucket: string;
  readonly #endpoint = process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL;
  /** S3 names the right one when this is wrong. */
  #region = process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || 'us-east-1';

  constructor(bucket: string) {
    this.#bucket = bucket;
    if (!/^https?:\/\/[^@]*$/.test(this.#bucketUrl) || !URL.canParse(this.#bucketUrl))
      throw new GrebeError('INVALID_ARGUMENT', 'AWS_ENDPOINT_URL is malformed. Give one such as http://store:9000.');
  }

  /** Two stores may have buckets of one name. */
  get identity(): string {
    return `${this.#endpoint ?? ''} ${this.#bucket}`;
  }

  get #bucketUrl(): string {
    const domain = `s3.${this.#region}.amazonaws.com${this.#region.startsWith('cn-') ? '.cn' : ''}`;
    // AWS's certificate covers no bucket name with a dot.
    const endpoint = this.#endpoint || `https://${this.#bucket.includes('.') ? '' : '{bucket}.'}${domain}`;
    const base = endpoint.replace(/\/$/, '');
    return base.includes('{bucket}') ? base.replace('{bucket}', this.#bucket) : `${base}/${this.#bucket}`;
  }

  async send(request: S3Request): Promise<S3Reply> {
    let problem = '';
    let remedy = 'Check that the store is running, and AWS_ENDPOINT_URL.';
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      // The first repeat is at once, since an idle connection may simply have been closed.
      if (attempt > 1) await sleep(Math.random() * Math.min(10 * 2 ** attempt, LONGEST_WAIT_MILLISECONDS));
      count('storage_requests');
      if (attempt > 0) count('storage_retries');
      const signedFor = this.#region;
      const signed = await this.#sign(request, problem.endsWith('ExpiredToken'));
      const reply = await exchange(signed).catch((error: unknown) => messageOf(error));
      if (typeof reply === 'string') {
        problem = reply;
        continue;
      }
      const { status, headers } = reply;
      // A POST can fail after its 200 has gone out.
      const failure = status >= 300 || request.method === 'POST' ? failureIn(reply.body) : undefined;
      const isExpected = request.expected?.includes(status) && failure?.Code !== 'NoSuchBucket';
      if (isExpected || (status < 300 && !failure)) return { ...reply, repeated: attempt > 0 };

      // The store's own message is left out, since it can quote the access key.
      problem = `it answered ${status} ${/^\w+$/.exec(failure?.Code ?? '')?.[0] ?? ''}`.trim();
      this.#region = /^[\w-]+$/.exec(headers['x-amz-bucket-region'] ?? failure?.Region ?? '')?.[0] ?? this.#region;
      const isPassing = status < 300 || [408, 429].includes(status) || (status >= 500 && status !== 501);
      if (isPassing || PASSING_CODES.has(failure?.Code ?? '') || this.#region !== signedFor) continue;
      remedy = REMEDIES[status] ?? remedy;
      break;
    }
    const action = ['GET', 'HEAD'].includes(request.method) ? 'read' : 'write';
    const what = `s3://${this.#bucket}/${request.query?.prefix ?? request.key}`;
    throw new GrebeError('STORAGE_ERROR', `Cannot ${action} ${what}: ${problem}. ${remedy}`);
  }

  async #sign({ method, key, query, headers, body }: S3Request, forceRefresh: boolean): Promise<Signed> {
    const { origin, host, pathname } = new URL(this.#bucketUrl);
    const search = Object.entries(query ?? {}).map((pair) => pair.map(encodeURIComponent).join('='));
    const encodedKey = key.split('/').map(encodeURIComponent).join('/');
    const path = `${pathname.replace(/\/$/, '')}/${encodedKey}${search.length > 0 ? `?${search.join('&')}` : ''}`;
    const identity = await credentials({ forceRefresh }).catch((cause: unknown) => {
      const remedy = 'Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give the machine a role.';
      throw new GrebeError('STORAGE_ERROR', `There are no credentials for S3. ${remedy}`, { cause });
    });
    const typed = { ...(body && { 'content-type': 'application/octet-stream' }), ...headers };
    const signed = aws4.sign(
      { service: 's3', region: this.#region, method, host, path, headers: typed, body },
      identity,
    );
    return { origin, method, path: signed.path!, headers: signed.headers as Record<string, string>, body };
  }
}

type Signed = Dispatcher.RequestOptions;

/** undici refuses a body that is shorter than its stated length. */
async function exchange(request: Signed): Promise<Omit<S3Reply, 'repeated'>> {
  const reply = await agent.request({ ...request, reset: false });
  const body = await reply.body.bytes();
  const headers = reply.headers as S3Reply['headers'];
  count('storage_read_bytes', body.length);
  const [, first, last] = /^bytes (\d+)-(\d+)/.exec(headers['content-range'] ?? '') ?? [];
  if (reply.statusCode === 206 && body.length !== Number(last) - Number(first) + 1)
    throw new Error('it sent fewer bytes than it announced');
  return { status: reply.statusCode, headers, body };
}

function failureIn(body: Uint8Array): Readonly<{ Code?: string; Region?: string }> | undefined {
  try {
    return parseXml<{ Error: object }>(body).Error;
  } catch {
    // A proxy's error page.
    return undefined;
  }
}
