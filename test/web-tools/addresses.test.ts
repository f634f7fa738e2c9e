// The guard as a pure function: nothing here opens a connection.
import { expect, test } from 'vitest';
import { parseDestination } from '../../shared/domain/destination.ts';
import { isListed, isPublic } from '../../shared/node/addresses.ts';

test.each(
  `127.0.0.1 127.255.0.9 0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255
  198.18.0.1 :: ::1 fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::ffff:a00:1 ::7f00:1 64:ff9b::a00:1 2002:7f00:1::`.split(
    /\s+/,
  ),
)('%s is not public', (address) => {
  expect(isPublic(address)).toBe(false);
});

test.each(['1.2.3.4', '172.32.0.1', '2a00::1', '::ffff:1.2.3.4', '64:ff9b::102:304'])('%s is public', (address) => {
  expect(isPublic(address)).toBe(true);
});

test.each([
  ['http://wiki.test/', '10.0.0.5', ['Wiki.test'], true],
  ['https://wiki.test/', '10.0.0.5', ['wiki.test:443'], true],
  ['http://wiki.test:81/', '10.0.0.5', ['wiki.test:80'], false],
  ['http://evil-wiki.test/', '10.0.0.5', ['wiki.test'], false],
  ['http://any.test/', '::ffff:10.0.0.5', ['fd00::/8', '10.0.0.0/8'], true],
  ['http://any.test/', '192.168.0.5', ['10.0.0.0/8'], false],
])('%s at %s with %j allowed: %s', (url, address, allowed, expected) => {
  expect(isListed(parseDestination(url), address, allowed)).toBe(expected);
});
