import { spawn } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { membersOf } from '../../shared/node/processes/members.ts';
import { parseRows, psSource } from '../../shared/node/processes/ps.ts';
import { drawMarkVariable } from '../../shared/node/secrets.ts';
import { killAll, uniqueSleep } from '../support/processes.ts';

test("macOS's rows and procps's are both read, and a zombie's is dropped", () => {
  const rows = parseRows(
    [
      '  412     1   412   501 Ss+   10240  61:02.50 Tue Mar  3 09:05:07 2026     /bin/zsh -l',
      '   77     1    70    -2 T         8 1-02:03:04 Fri Nov 13 23:59:59 2026 sleep 9',
      '  413   412   412   501 Z         0   0:00.00 Tue Mar  3 09:05:08 2026     <defunct>',
    ].join('\n'),
  );
  expect(rows).toMatchObject([
    { pid: 412, state: 'S', residentBytes: 10 * 2 ** 20, cpuTicks: 366_250, text: '/bin/zsh -l' },
    { pid: 77, group: 70, state: 'T', cpuTicks: 9_378_400, startTick: Date.UTC(2026, 10, 13, 23, 59, 59) / 10 },
  ]);
});

test('a mark counts as a variable, never as an argument, and a reused pid is not the process that had it', async () => {
  const [variable, since, sleep] = [drawMarkVariable(), psSource.currentTick(), uniqueSleep()];
  const start = (env, ...args) =>
    spawn('bash', ['-c', `${sleep.command}; :`, ...args], {
      env: { PATH: process.env.PATH, ...env },
      detached: true,
      stdio: 'ignore',
    }).pid;
  const mark = `${variable}=a`;
  const marked = [start({ [variable]: 'a' }), start({ [variable]: 'a/1' }, 'é\n', mark)];
  const strangers = [
    start({}, mark),
    start({}, `x ${mark} y`, 'PATH=/bin', mark),
    start({}, `\n1 1 1 0 S 1 0:00 Fri Jan  1 00:00:00 2100 sh ${mark}`),
    start({ [variable]: 'b' }, mark),
    start({ [`NOT_${variable}`]: 'a', OTHER: mark }),
  ];
  onTestFinished(() => killAll([...marked, ...strangers].map((pid) => -Number(pid))));
  await expect.poll(sleep.pids).toHaveLength(7);

  const table = await psSource.scan(since);
  const groupsFound = (known) => [
    ...new Set(
      membersOf({ mark: { variable, value: 'a' }, groups: new Set(), since }, table, known).map((e) => e.group),
    ),
  ];
  expect(new Set(groupsFound())).toEqual(new Set(marked));
  const { pid, startTick } = table.get(strangers[0]);
  expect(groupsFound(new Map([[pid, startTick]]))).toContain(pid);
  expect(groupsFound(new Map([[pid, startTick - 100]]))).not.toContain(pid);
});
