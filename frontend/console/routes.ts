import { hash, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import type { FastifyInstance } from 'fastify';
import { vocabulary } from './vocabulary.ts';

/** What build.ts writes, besides the page itself. */
const MEDIA_TYPES: ReadonlyMap<string, string> = new Map([
  ['main.js', 'text/javascript; charset=utf-8'],
  ['main.css', 'text/css; charset=utf-8'],
  ['icon.svg', 'image/svg+xml'],
  ['licences.txt', 'text/plain; charset=utf-8'],
]);

function builtFile(name: string): Promise<string> {
  return readFile(createRequire(import.meta.url).resolve(`#console/${name}`), 'utf8');
}

/** The nonce is for the style sheet that CodeMirror adds. Trusted Types make it an error to parse any text as HTML. */
function contentPolicy(nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; ');
}

/** The web console. These replies are the same on every server and need no credentials; the page asks for those. */
export async function consoleRoutes(server: FastifyInstance): Promise<void> {
  server.addHook('onRequest', async (_request, reply) => {
    reply.headers({
      'x-content-type-options': 'nosniff',
      'referrer-policy': 'same-origin',
      'cache-control': 'no-cache',
    });
  });
  server.get('/', async (_request, reply) => {
    const nonce = randomBytes(16).toString('base64');
    reply.header('content-security-policy', contentPolicy(nonce)).type('text/html; charset=utf-8');
    return (await builtFile('index.html')).replace('{nonce}', nonce);
  });
  server.get<{ Params: { file: string } }>('/console/:file', async ({ params: { file }, headers }, reply) => {
    if (file === 'vocabulary.json') return vocabulary();
    if (!MEDIA_TYPES.has(file)) return reply.callNotFound();
    const text = await builtFile(file);
    const etag = `"${hash('sha256', text, 'base64url')}"`;
    reply.header('etag', etag).type(MEDIA_TYPES.get(file)!);
    return headers['if-none-match'] === etag ? reply.status(304).send() : text;
  });
}
