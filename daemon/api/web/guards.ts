import type { IncomingMessage } from 'node:http';
import { LOOPBACK } from './address.ts';

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  "img-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

/** On every response. */
export const HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'x-dns-prefetch-control': 'off',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** Another site may point its own name at loopback, and then its name is the Host. */
export function isOwnHost({ headers, socket }: IncomingMessage): boolean {
  return [LOOPBACK, 'localhost'].some((name) => headers.host === new URL(`http://${name}:${socket.localPort}`).host);
}

export const isOwnOrigin = ({ headers }: IncomingMessage): boolean => headers.origin === `http://${headers.host}`;
