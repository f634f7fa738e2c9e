import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import type { DurableEvent } from '../shared/domain/events.ts';
import type { ToolMessage } from '../shared/domain/message.ts';
import type { AgentRecord } from '../shared/domain/record.ts';
import { configPath, homeOf } from '../shared/node/home.ts';
import type { Contestant } from './contestant.ts';

/** The built command at `bin`, in the default mode, with the user's models and a home of its own. */
export const agentd =
  (bin: string): Contestant =>
  async ({ prompt, folder, cwd, maxSteps, timeoutMs }) => {
    const home = join(folder, 'home');
    mkdirSync(home, { mode: 0o700 });
    const config = configPath(homeOf(process.env));
    if (existsSync(config)) copyFileSync(config, configPath(home));

    const run = execa({ cwd, env: { AGENTD_HOME: home }, stdin: 'ignore', reject: false });
    const flags = ['--json', '--mode=auto', `--max-steps=${maxSteps}`, `--timeout=${timeoutMs}ms`];
    const { stdout, stderr } = await run(process.execPath, [bin, 'run', ...flags, prompt]);
    await run(process.execPath, [bin, 'stop']);
    if (!stdout) throw new Error(stderr);

    const record: AgentRecord = JSON.parse(stdout);
    const events = readdirSync(record.dir, { recursive: true, encoding: 'utf8' })
      .filter((file) => /^(subagents\/\w+\/)?wire\.jsonl$/.test(file))
      .flatMap((file) => readFileSync(join(record.dir, file), 'utf8').trimEnd().split('\n'))
      .map((line): DurableEvent => JSON.parse(line));
    return {
      ending: record.reason ?? record.status,
      answer: (record.status === 'completed' && record.result) || '',
      subagents: events.filter(({ type }) => type === 'agent.created').length - 1,
      steps: events.filter((event) => event.type === 'message.assistant' && event.spend).length,
      refused: events.filter((event) => event.type === 'message.tool' && isRefused(event.message)).length,
      usage: record.treeUsage,
      cost: record.treeCost,
    };
  };

const isRefused = ({ isError, content }: ToolMessage): boolean =>
  Boolean(isError) && !/\[Command ended: |^<(agent|swarm)_result/.test(content);
