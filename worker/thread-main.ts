import { once } from 'node:events';
import type { MessagePort } from 'node:worker_threads';
import { serve } from './serve.ts';

/** One piscina task serves one turn, and lasts until the daemon closes its port. */
export default async function serveThread(port: MessagePort): Promise<void> {
  port.on('message', serve((message) => port.postMessage(message)).receive);
  await once(port, 'close');
}
