import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { currentCaller } from '../../shared/client/caller.ts';
import { stopDaemon } from '../../shared/client/stop.ts';
import { dim, strong } from '../../shared/view/text.ts';
import { showLanding } from './landing.ts';
import { serveScript } from './model-server.ts';
import { plantRunaway } from './runaway.ts';
import { replyTo } from './script.ts';
import { shopReply } from './shop.ts';
import { tour } from './tour.ts';
import { exitCodeOfSignal, onSignals } from '../exit-codes.ts';
import { inform, printLines } from '../terminal/output.ts';

export default async function demo(): Promise<number> {
  const { cwd } = currentCaller();
  inform([
    strong('agentd demo'),
    ': the model is a built-in script, not an AI. The daemon, workers and tools are real.',
  ]);
  inform(dim(`It reads ${cwd} and changes nothing there.\n`));

  // A signal only cuts the tour short, so that there is one way out, and it cleans up.
  const interruption = new AbortController();
  const release = onSignals(['SIGINT', 'SIGTERM', 'SIGHUP'], (signal) => interruption.abort(signal));
  const model = await serveScript((conversation) => shopReply(conversation) ?? replyTo(conversation));
  const scratch = mkdtempSync(join(tmpdir(), 'agentd-demo-'));
  const home = join(scratch, 'home');
  try {
    const runaway = plantRunaway(scratch);
    const env = {
      PATH: process.env.PATH ?? '',
      // None of the user's own agent files or settings take part.
      HOME: scratch,
      AGENTD_HOME: home,
      OPENAI_BASE_URL: model.url,
      AGENTD_MODEL: 'scripted-demo',
      // Even `git status` would otherwise rewrite the index.
      GIT_OPTIONAL_LOCKS: '0',
      ...runaway.env,
    };
    const codes = [
      await tour({ cwd, env }, runaway, interruption.signal),
      await showLanding({ cwd: join(scratch, 'shop'), env }, interruption.signal),
    ];
    printLines([
      '',
      dim('For a real model, set OPENAI_BASE_URL, OPENAI_API_KEY and AGENTD_MODEL,'),
      dim('or for Claude, ANTHROPIC_API_KEY and AGENTD_MODEL,'),
      dim('then: agentd run "your task"   (in a clone: npm start -- "your task")'),
    ]);
    return Math.max(...codes);
  } catch (error) {
    if (!interruption.signal.aborted) throw error;
    inform('Interrupted. Stopping all that the demo started.');
    return exitCodeOfSignal(interruption.signal.reason as NodeJS.Signals);
  } finally {
    await stopDaemon(home).finally(() => {
      model.close();
      rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
      release();
    });
  }
}
