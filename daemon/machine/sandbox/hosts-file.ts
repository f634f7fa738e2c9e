// A name that /etc/hosts gives an address outside would never reach the name server in an agent's network.
import { existsSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';

const HOSTS = '/etc/hosts';
/** A line whose address is not loopback, nor one of IPv6's own, nor the 0.0.0.0 that blocks a name. */
const OUTSIDE = /^[ \t]*(?!127\.|0\.0\.0\.0\s|::1?\s|f[ef]0\w::)[\da-f]*[.:].*/gim;

let known: { changedAt: number; text: string | undefined } | undefined;

/** The arguments of bubblewrap that cover it with a copy in `folder` which lacks those names, if it has any. */
export function hostsFileArguments(folder: string): string[] {
  const changedAt = statSync(HOSTS, { throwIfNoEntry: false })?.ctimeMs;
  if (changedAt === undefined) return [];
  if (known?.changedAt !== changedAt) {
    const text = readFileSync(HOSTS, 'utf8');
    const inside = text.replace(OUTSIDE, '');
    known = { changedAt, text: inside === text ? undefined : `${inside}\n127.0.0.1 ${hostname()}\n` };
  }
  if (!known.text) return [];
  const copy = join(folder, `hosts.${changedAt}`);
  if (!existsSync(copy)) writeFileSync(copy, known.text);
  return ['--ro-bind', copy, realpathSync(HOSTS)];
}
