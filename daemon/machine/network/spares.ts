// Making a network starts a Node process, which costs more than all else that a short agent does. So one that its agent
// never used goes to the next agent of the run.
import type { Exits } from './exits.ts';
import type { Namespace } from './namespace.ts';

const KEPT_MS = 10_000;

/** A network, with its ways out if any were opened. */
export interface Built {
  namespace: Namespace;
  exits?: Exits;
}

/** By run, each with the timer that closes it. */
const spares = new WeakMap<object, Map<Built, NodeJS.Timeout>>();

export function takeSpare(run: object, fits: (built: Built) => boolean): Built | undefined {
  const kept = spares.get(run);
  const [built, expiry] = [...(kept ?? [])].findLast(([each]) => fits(each)) ?? [];
  clearTimeout(expiry);
  if (built) kept?.delete(built);
  return built;
}

/** Call it once its agent's processes are gone. It is kept only if nothing in it can tell it from a new one. */
export async function giveUp(run: object | undefined, built: Built): Promise<void> {
  const { namespace, exits } = built;
  if (!run || !(await namespace.isUntouched((await exits?.countSockets()) ?? 0))) return close(built);
  const kept = spares.get(run) ?? new Map<Built, NodeJS.Timeout>();
  const expiry = setTimeout(() => kept.delete(built) && close(built).catch(() => {}), KEPT_MS).unref();
  spares.set(run, kept.set(built, expiry));
}

async function close({ namespace, exits }: Built): Promise<void> {
  await namespace.close();
  await exits?.close();
}
