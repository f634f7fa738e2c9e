import { readFileSync } from 'node:fs';
import { packagePath } from '../../shared/node/package.ts';

type PromptName = 'subagent' | 'fork' | 'compaction' | 'swarm-mode' | 'workflow';

const cache = new Map<PromptName, string>();

export function promptText(name: PromptName): string {
  const text = cache.get(name) ?? readFileSync(packagePath(`daemon/runtime/prompts/${name}.md`), 'utf8').trim();
  cache.set(name, text);
  return text;
}
