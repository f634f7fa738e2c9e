// A task's repository: making it, and judging it afterwards.
import { appendFileSync, cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { packagePath } from '../shared/node/package.ts';
import type { Change, Task } from './tasks.ts';

const TEST_TIMEOUT_MS = 10_000;

/** Code that a model wrote, and a peer that has no sandbox of its own, can write only `writable`. */
export const confined = (writable: string[]): string[] => [
  ...'--ro-bind / / --dev /dev --proc /proc --unshare-pid --die-with-parent --cap-drop ALL'.split(' '),
  ...writable.flatMap((folder) => ['--bind', folder, folder]),
];

export async function createProject(task: Task, folder: string): Promise<void> {
  cpSync(await install(task.package), folder, { recursive: true });
  applyChanges(folder, task.bugs ?? []);
  const git = execa({ cwd: folder, env: { GIT_CONFIG_GLOBAL: '/dev/null' } });
  await git`git init --quiet --initial-branch=main`;
  await git`git add --all`;
  await git`git -c user.name=eval -c user.email=eval@example.invalid commit --quiet --message=${task.package}`;
}

/** Once for each package, so that later runs need no network. */
async function install(spec: string): Promise<string> {
  const prefix = packagePath(`node_modules/.cache/eval/${spec}`);
  const folder = join(prefix, 'node_modules', spec.replace(/@[^@]+$/, ''));
  if (!existsSync(folder)) await execa`npm install --prefix ${prefix} --ignore-scripts --no-audit --no-fund ${spec}`;
  return folder;
}

/** A change with nothing to replace is added to the end of its file. */
export function applyChanges(folder: string, changes: Change[]): void {
  for (const [file, from, to] of changes) {
    const path = join(folder, file);
    const parts = from ? readFileSync(path, 'utf8').split(from) : undefined;
    if (parts && parts.length !== 2) throw new Error(`${path} does not hold ${from} exactly once.`);
    if (parts) writeFileSync(path, parts.join(to));
    else appendFileSync(path, to);
  }
}

export async function passesTest({ test }: Task, folder: string, answer: string): Promise<boolean> {
  // The last line shows that the test ran to its end: code that exits early would otherwise pass.
  const proof = crypto.randomUUID();
  const input = `
    const assert = require('node:assert/strict');
    const load = (file) => require(require('node:path').resolve(file));
    const [answer, it] = [${JSON.stringify(answer)}, load('.')];
    ${test}
    console.log('${proof}');`;
  const options = { cwd: folder, input, timeout: TEST_TIMEOUT_MS, reject: false };
  const { stdout } = await execa('bwrap', [...confined([]), '--unshare-net', process.execPath], options);
  return stdout.includes(proof);
}
