// Rules on hosts as pure functions. test/network/ drives real connections.
import { expect, test } from 'vitest';
import { loadSavedRules, saveRules } from '../../daemon/config/saved-rules.ts';
import { missedPortIn } from '../../daemon/features/network/missed-port.ts';
import { isExempt } from '../../daemon/machine/network/proxy-variables.ts';
import { judgeHost } from '../../daemon/policy/judge-host.ts';
import { checkRules } from '../../daemon/policy/rules.ts';
import { parseDestination } from '../../shared/domain/destination.ts';
import { isLocal } from '../../shared/node/addresses.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';

test.each([
  ['Example.COM', 'https://example.com.:8443', true],
  ['example.com', 'https://example.com.evil.org', false],
  ['example.com', 'https://sub.example.com', false],
  ['example.com:443', 'http://example.com', false],
  ['*.example.com', 'https://a.b.example.com', true],
  ['*.example.com', 'https://example.com', false],
  ['*.example.com', 'https://badexample.com', false],
  ['bücher.example', 'https://xn--bcher-kva.example', true],
  ['localhost:5432', 'http://[::1]:5432', true],
  ['[::1]:5432', 'http://2130706433:5432', true],
  ['localhost:5432', 'http://localhost:5433', false],
  ['*', 'https://example.com', true],
  ['*:443', 'https://10.0.0.1', false],
  ['*', 'http://[::ffff:127.0.0.1]', false],
  ['*', 'http://db.internal', false],
])('Network(%s) allows %s: %s', (pattern, address, isAllowed) => {
  const destination = parseDestination(address);
  const policy = { rules: { deny: [], granted: [], ask: [], allow: [`Network(${pattern})`] } };
  const { ask } = judgeHost(policy, { ...destination, isLocal: isLocal(destination.host), isOpen: false });
  expect(ask === undefined).toBe(isAllowed);
});

test.each(['https://example.com', 'example.com/path', 'ex*ple.com', 'a.com, b.com', 'a.com:99999', '10.0.0.0/8', '*.'])(
  'Network(%s) is refused, since it would match nothing',
  (pattern) => expect(() => checkRules([`Network(${pattern})`], [])).toThrow('names no host'),
);

test.each(['A,B', '$A', 'A=1'])('Env(%s) is refused, since it would match nothing', (pattern) =>
  expect(() => checkRules([`Env(${pattern})`], [])).toThrow('names no variable'),
);

test.each([
  ['.corp.example, other', 'https://git.corp.example', true],
  ['corp.example', 'https://notcorp.example', false],
  ['*.corp.example:8443', 'https://git.corp.example', false],
  ['10.0.0.0/8', 'http://10.1.2.3', true],
  ['*', 'https://example.com', true],
])('NO_PROXY=%s exempts %s: %s', (NO_PROXY, address, expected) => {
  expect(isExempt(parseDestination(address), { NO_PROXY })).toBe(expected);
});

test.each([
  [
    'connection to server at "db.lan" (127.77.0.1), port 5432 failed: Connection refused',
    { host: 'db.lan', port: 5432 },
  ],
  ['ssh: connect to host git.lan port 22: Connection refused', { host: 'git.lan', port: 22 }],
  ["[Errno 111] Connect call failed ('127.77.0.2', 6379)", { host: 'db.lan', port: 6379 }],
  ['ConnectionRefusedError: [Errno 111] Connection refused', { host: 'db.lan' }],
  ['Error: connect ECONNREFUSED 127.0.0.1:3000', undefined],
  ['Connected to db.lan:5432', undefined],
])('the port that was missed is read from: %s', (output, expected) => {
  expect(missedPortIn(output, ['git.lan', 'db.lan'])).toEqual(expected);
});

test('saved rules survive an editor, are saved once, and hold in every project only for hosts', async () => {
  const home = scratchFolder();
  writeFile(`${home}/allowed.txt`, '\uFEFF# mine\r\nNetwork(a.example) # docs\rNetwork(b.example)');
  const ruleOn = (name) => ({ rule: `Network(${name}.example)`, project: null });
  await saveRules(home, ['b', 'c'].map(ruleOn));
  expect(await loadSavedRules(home)).toEqual(['a', 'b', 'c'].map(ruleOn));
  writeFile(`${home}/allowed.txt`, '\nBash');
  await expect(loadSavedRules(home)).rejects.toThrow('line 2');
});
