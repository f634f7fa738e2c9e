// Made-up secrets. Those of a well-known shape are put together here, so that no scanner takes this file for a leak.
import { generateKeyPairSync } from 'node:crypto';

export const GITHUB = `ghp_${'MadeUp1'.repeat(5)}x`;
export const PASSWORD = 'made-up-Password-4417';
export const MASK = /\[masked:[0-9a-f]{8}\]/g;

export const PRIVATE_KEY = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({
  type: 'pkcs8',
  format: 'pem',
});
export const KEY_LINES = PRIVATE_KEY.trim().split('\n').slice(1, -1);

/** With each mask as `#`. */
export const plain = (text) => text.replace(MASK, '#');
