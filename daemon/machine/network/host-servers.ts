// The servers on this machine's loopback, which an agent's network lacks.
import { readFile } from 'node:fs/promises';

const FRESH_FOR_MS = 1000;
const MAX_PORTS = 256;

/** How /proc/net writes the addresses that a connection to loopback reaches. `::` takes IPv4 too. */
const LOOPBACKS: Record<string, string[]> = {
  '00000000': ['127.0.0.1'],
  '0100007F': ['127.0.0.1'],
  '0000000000000000FFFF00000100007F': ['127.0.0.1'],
  '00000000000000000000000001000000': ['::1'],
  '00000000000000000000000000000000': ['127.0.0.1', '::1'],
};
const LISTENING = /^ *\d+: (\w+):(\w+) \w+:0000 0A /gm;

export interface Listener {
  host: string;
  port: number;
}

/** Ports of this machine that lead into an agent's network, and so are no servers of the user's. */
export const forwardedPorts = new Set<number>();

let latest: { at: number; listeners: Promise<Listener[]> } | undefined;

/** What listens on loopback. The kernel takes milliseconds to say, so a recent answer serves unless `isNew`. */
export async function loopbackListeners(isNew: boolean): Promise<Listener[]> {
  const at = performance.now();
  if (!latest || isNew || at - latest.at > FRESH_FOR_MS) latest = { at, listeners: readListeners() };
  return (await latest.listeners).filter(({ port }) => !forwardedPorts.has(port));
}

async function readListeners(): Promise<Listener[]> {
  const tables = await Promise.all(
    ['tcp', 'tcp6'].map((name) => readFile(`/proc/net/${name}`, 'latin1').catch(() => '')),
  );
  const listeners = [...tables.join('').matchAll(LISTENING)].flatMap(([, address = '', port = '']) =>
    (LOOPBACKS[address] ?? []).map((host) => ({ host, port: Number.parseInt(port, 16) })),
  );
  // Servers that people start have the low ports.
  return listeners.toSorted((a, b) => a.port - b.port).slice(0, MAX_PORTS);
}
