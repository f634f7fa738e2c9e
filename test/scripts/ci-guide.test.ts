import { chmodSync, readFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packagePath } from '../../shared/node/package.ts';
import { calls } from '../support/model-server.ts';
import { BIN, createWorld } from '../support/world.ts';

const [, SCRIPT] = /```bash\n([^]*?)```/.exec(readFileSync(packagePath('docs/guides/run-in-ci.md'), 'utf8'));

test("the CI guide's script leaves a patch that fixes the tests, or says why not", async () => {
  const world = await createWorld(({ step, text }) => {
    if (step > 0 || !text.includes('The sum is 5')) return 'Done.';
    return calls(
      ['Bash', { command: 'touch stamp' }],
      ['Read', { path: 'sum' }],
      ['Write', { path: 'sum', content: '4\n' }],
    );
  });
  // So that the command is denied on every machine.
  world.configure('[sandbox]\nenabled = false\n');
  world.write('package.json', '{"scripts": {"test": "sh test/sum.sh"}}');
  world.write('test/sum.sh', 'echo "The sum is $(cat sum)"; grep -q 4 sum');
  world.write('sum', '5\n');
  world.git('add', '--all');
  world.git('commit', '--quiet', '--message=Add a sum');
  world.write('../bin/agentd', `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`);
  chmodSync(world.path('../bin/agentd'), 0o755);
  const env = { ...world.env, PATH: `${world.path('../bin')}:${world.env.PATH}`, npm_config_update_notifier: 'false' };
  const job = (more) =>
    execa('bash', ['-c', SCRIPT, 'job', '../out'], {
      cwd: world.cwd,
      env: { ...env, ...more },
      extendEnv: false,
      reject: false,
    });

  expect(await job({ AGENTD_MODEL: '' })).toMatchObject({
    exitCode: 2,
    stdout: expect.stringMatching(/^No fix: .*model/),
  });
  expect(await job()).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^Denied: .*touch stamp.*allow it: Bash\(touch.*\nDone\.$/),
  });
  expect(world.git('status', '--porcelain')).toBe('');
  world.git('apply', '../out/fix.patch');
  expect(await job()).toMatchObject({ exitCode: 0, stdout: 'The tests pass.' });
});
