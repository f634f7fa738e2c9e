// The servers on this machine's loopback, which an agent's network lacks.
import { open, readFile } from 'node:fs/promises';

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
const CONNECTED = /^ *\d+: \S+ \S+ (?!0A)\w\w /m;
const PIECE_BYTES = 512;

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
  const counts = await readFile('/proc/net/sockstat6', 'latin1').catch(() => '');
  const names = counts.startsWith('TCP6: inuse 0\n') ? ['tcp'] : ['tcp', 'tcp6'];
  const tables = await Promise.all(names.map((name) => startOfTable(`/proc/net/${name}`).catch(() => '')));
  const listeners = [...tables.join('').matchAll(LISTENING)].flatMap(([, address = '', port = '']) =>
    (LOOPBACKS[address] ?? []).map((host) => ({ host, port: Number.parseInt(port, 16) })),
  );
  // Servers that people start have the low ports.
  return listeners.toSorted((a, b) => a.port - b.port).slice(0, MAX_PORTS);
}

/** Listeners come first. To list the connections after them, the kernel walks a table that grows with its memory. */
async function startOfTable(path: string): Promise<string> {
  const file = await open(path);
  try {
    let text = '';
    for (;;) {
      const { buffer, bytesRead } = await file.read(Buffer.alloc(PIECE_BYTES));
      text += buffer.toString('latin1', 0, bytesRead);
      if (bytesRead === 0 || CONNECTED.test(text.slice(-PIECE_BYTES))) return text;
    }
  } finally {
    await file.close();
  }
}
