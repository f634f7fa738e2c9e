import { failed } from '../../shared/domain/record.ts';
import type { Turn } from './turn.ts';

const CHECK_EVERY_MS = 1000;

const mebibytes = (bytes: number): string => `${Math.round(bytes / 2 ** 20)} MiB`;

/** Fails a turn whose worker and commands together outgrow the memory limit. */
export function watchMemory(turn: Turn): void {
  const limit = turn.run.config.limits.memoryBytes;
  let timer: NodeJS.Timeout;

  // All turns check on the same beat, and so share one scan of the processes.
  function schedule(): void {
    if (turn.signal.aborted) return;
    const logFailure = (error: unknown) => turn.services.log.error({ err: error }, 'a memory check failed');
    timer = setTimeout(
      () => void check().catch(logFailure).then(schedule),
      CHECK_EVERY_MS - (Date.now() % CHECK_EVERY_MS),
    );
  }

  async function check(): Promise<void> {
    // Without commands there is only the worker, whose tools use bounded memory.
    const used = turn.hasRunCommands ? await turn.processes.overMemory(limit) : null;
    if (used !== null) {
      const error = `Its processes used ${mebibytes(used)}, over the limit of ${mebibytes(limit)} (limits.memory in config.toml).`;
      turn.stop(failed('memory', error), true);
    }
  }

  schedule();
  turn.signal.addEventListener('abort', () => clearTimeout(timer), { once: true });
}
