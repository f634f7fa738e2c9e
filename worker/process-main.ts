import { serve } from './serve.ts';

// A failed send means that the daemon is gone, which `disconnect` deals with.
const server = serve((message) => process.send?.(message, undefined, undefined, () => {}));

process.on('message', server.receive);
process.on('disconnect', () => {
  // The janitor is about to signal this process, which alone knows its commands' groups.
  process.on('SIGTERM', () => {});
  void server.abandon().finally(() => process.exit());
});
