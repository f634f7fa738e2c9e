import type { Resources } from '../../../shared/protocol/api.ts';
import type { Desk } from './page.ts';

const EVERY_MS = 2000;
const UNMEASURED: Resources = { agents: {}, daemon: null };

/** Gives a function for the latest figures. Only calling it renews them, so nothing is measured that nobody sees. */
export function createGauge(desk: Desk): () => Resources {
  let latest = UNMEASURED;
  let dueAt = 0;
  async function renew(): Promise<void> {
    dueAt = Infinity;
    latest = await desk.store.request('resources', {}).catch(() => UNMEASURED);
    dueAt = performance.now() + EVERY_MS;
    desk.redraw();
  }
  return () => {
    if (performance.now() >= dueAt) void renew();
    return latest;
  };
}
