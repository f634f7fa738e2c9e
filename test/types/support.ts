import { join } from 'node:path';
import { loadConfig } from '../../daemon/config/load.ts';
import { loadTypes } from '../../daemon/config/agent-types/load.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';

export const CODER = ['Read', 'Glob', 'Grep', 'Write', 'Edit', 'Bash', 'FetchURL', 'TaskList'];
const TOOLS = [...CODER, 'TodoList', 'Agent', 'AgentSwarm'].map((name) => ({ name }));

export const markdown = (keys, body = 'Do the job.') => `---\n${keys}\n---\n${body}\n`;

/** A project and a user's home. Files are named from the project's `.agentd/agents`, or with a `/` from their root. */
export function setUp(files = {}) {
  const root = scratchFolder();
  const path = (name) => join(root, name.startsWith('/') ? '' : 'repo/.agentd/agents', name);
  const write = (name, content) => writeFile(path(name), content);
  write('/repo/.git/HEAD', '');
  write('/home/config.toml', '[models.cheap]\n[models.dear]\n');
  for (const [name, content] of Object.entries(files)) write(name, content);

  async function load(more = {}) {
    const search = { cwd: path('/repo'), home: path('/home'), userHome: path('/user'), ...more };
    const { types, broken, problems } = await loadTypes(search, await loadConfig(search.home, {}), TOOLS);
    return {
      types: Object.fromEntries(types),
      broken,
      problems: problems.map((text) => text.replaceAll(`${path('.')}/`, '')),
    };
  }
  return { path, write, load };
}

export const load = (files) => setUp(files).load();

/** The type of a Markdown file with these keys. */
export async function typeOf(keys, body) {
  const { types, problems } = await load({ 'it.md': markdown(keys, body) });
  if (problems.length) throw new Error(problems[0]);
  return types.it;
}
