import { expect, test } from 'vitest';
import { shareDaemon, steps } from '../durability/stage.ts';
import { calls, report } from '../support/model-server.ts';
import { delegate, until } from '../support/world.ts';

const daemon = shareDaemon();

test.for(['SIGKILL', 'SIGHUP'])(
  'after %s during a paused command nothing survives or spends, and a resumed parent learns of its children',
  async (signal) => {
    const command = () => calls(['Bash', { command: stage.sleep.stubborn }]);
    const stage = await daemon.stage(
      steps({
        root: [calls(delegate('quick'), delegate('slow')), 'Done.'],
        quick: [report('Found.')],
        slow: [command, 'Done.'],
      }),
    );
    const root = await stage.start('<<root>>');
    await until(async () => stage.sleep.pids().length === 4 && (await stage.children(root))[0].status === 'completed');
    await daemon.ask('pause', { id: root.id });
    process.kill(daemon.client.daemon.pid, signal);
    await until(() => daemon.residents().length + stage.sleep.pids().length === 0);

    await daemon.start();
    const [quick, slow] = await stage.children(root);
    expect([await stage.show(root), quick, slow].map(({ reason }) => reason)).toEqual([
      'interrupted',
      null,
      'interrupted',
    ]);
    expect(stage.model.requests).toHaveLength(3);
    await stage.resume(root);
    expect(stage.model.from('root')[1].results).toEqual([
      expect.stringMatching(`${quick.id}.*completed.*\nFound`),
      expect.stringContaining(`resume="${slow.id}"`),
    ]);
    await stage.resume(slow, 'Go on.');
    expect(stage.model.from('slow')[1].results).toEqual([expect.stringContaining('This call was interrupted')]);
  },
);
