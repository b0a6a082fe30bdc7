import dns from 'node:dns/promises';
import type { Discovery } from './cluster.ts';
import { RemoteBackend } from './remote-backend.ts';

/** One backend for each address of the URL's host, as Compose and a headless Service give them. */
export function dnsDiscovery(url: URL, secret: string | undefined): Discovery {
  return async () => {
    const all = await dns.lookup(url.hostname, { all: true });
    // A backend that has both kinds of address would count twice.
    const addresses = all.some(({ family }) => family === 4) ? all.filter(({ family }) => family === 4) : all;
    return new Map(
      addresses.map(({ address, family }) => {
        const direct = new URL(url);
        direct.hostname = family === 6 ? `[${address}]` : address;
        return [direct.origin, () => new RemoteBackend(direct, { secret, foundBy: url })];
      }),
    );
  };
}
