import { createTreeWorld } from '../workspace/support.ts';

/** A world whose agents run the command in their prompt, with ways to land their work. */
export async function createQueueWorld(options) {
  const world = await createTreeWorld(options);
  const caller = { cwd: world.cwd, env: world.env };
  const startQueue = (id, { options, ...more } = {}) => world.request('mergeQueue', { id, caller, options, ...more });
  const resultOf = async ({ id }) => ({
    record: await world.request('wait', { id }),
    ...(await world.request('mergeResult', { id })),
  });
  return {
    ...world,
    startQueue,
    resultOf,
    land: async (id, more) => resultOf(await startQueue(id, more)),
    resume: async (id) => resultOf(await world.request('resume', { id, caller })),
    status: () => world.git('status', '--porcelain'),
    /** The files of each commit after the first, oldest first. */
    commits: (branch = 'HEAD') =>
      world
        .git('log', '--reverse', '--format=%x00', '--name-only', branch)
        .split('\0')
        .slice(2)
        .map((files) => files.trim().replaceAll('\n', ' ')),

    /** An agent named `name` runs `first`, and each of `later` when it is sent back. */
    member(name, first, ...later) {
      world.plays[name] = [first, ...later].flatMap((command) => [{ calls: [['Bash', { command }]] }, `Did ${name}.`]);
      return `<<${name}>>`;
    },
  };
}

export const ids = (list) => list.map(({ id }) => id);
