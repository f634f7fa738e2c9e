import { join } from 'node:path';
import { execa } from 'execa';
import { packagePath } from '../../shared/node/package.ts';
import { writeFile } from '../support/scratch.ts';

const TYPED = `
import { type AgentRecord, AgentdError, connect, type Tool } from 'agentd';
const tool: Tool = { name: 'add', description: 'Adds one.', run: ({ n }: { n: number }) => n + 1 };
const agentd = await connect({ tools: [tool] });
export const record: AgentRecord = await agentd.run('go');
export const code: string = new AgentdError('usage', '').code;
// @ts-expect-error
await agentd.run('go', { mode: 'wild' });
// @ts-expect-error
export const steps: string = record.steps;
`;

/** What the compiler finds in a strict project that has agentd and no other types, not even Node's. */
export async function typeErrorsIn(project) {
  const compilerOptions = {
    strict: true,
    checkJs: true,
    noEmit: true,
    module: 'nodenext',
    target: 'es2022',
    types: [],
  };
  writeFile(join(project, 'typed.mts'), TYPED);
  writeFile(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: ['*.mts', '*.mjs'] }));
  const { all } = await execa(packagePath('node_modules/.bin/tsc'), { cwd: project, all: true, reject: false });
  return all;
}
