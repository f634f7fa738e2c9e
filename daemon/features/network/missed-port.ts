// A program that uses no proxy finds agentd only on the ports that are expected for a name. Which other port it wanted,
// only its own complaint tells.
import { NAME_ADDRESSES } from '../../machine/network/name-server.ts';

/** Such as `db:5432`, `db/5432`, `db port 22`, `(127.77.0.1), port 5432` and `('127.77.0.1', 5432)`. */
const HOST_AND_PORT = /(?<![\w.-])([\w.-]{1,253})(?:[:/]|', |['")]?,? port[ =])(\d{1,5})(?!\.?\w)/g;
const REFUSED = /ECONNREFUSED|connection refused|errno 111|ConnectException|can't connect/i;
const CHARS_SEARCHED = 20_000;

/** `names` are those that were looked up, with the latest last. Some complaints name no port. */
export function missedPortIn(output: string, names: string[]): { host: string; port?: number } | undefined {
  const lines = output.slice(-CHARS_SEARCHED).toLowerCase().split('\n');
  const complaints = lines.filter((line) => REFUSED.test(line));
  const found = complaints.flatMap((line) => [...line.matchAll(HOST_AND_PORT)]);
  const latest = names.at(-1);
  for (const [, place = '', digits] of found) {
    const host = place.startsWith(NAME_ADDRESSES) ? latest : names.find((name) => name === place);
    const port = Number(digits);
    if (host && port > 0 && port <= 65_535) return { host, port };
  }
  return latest && complaints.length > 0 && found.length === 0 ? { host: latest } : undefined;
}
