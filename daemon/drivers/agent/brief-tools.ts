// The tools as a model with a small window sees them. In full they take about 2,500 tokens, and small models fill in
// every option that they are shown. What is left out still works when it is called.
import type { Offer, Tool } from '../../runtime/tool.ts';

export const SMALL_WINDOW = 16_384;

const UNLISTED = ['TodoList', 'Workflow', 'TaskList', 'TaskOutput', 'TaskStop'];

const BRIEFS: Record<string, { shown: string[]; description?: string }> = {
  Read: { shown: ['path'], description: 'Read a file or a folder. Give paths relative to the working folder.' },
  Glob: { shown: ['pattern'] },
  Grep: { shown: ['pattern', 'path'] },
  Edit: { shown: ['path', 'old_string', 'new_string'], description: 'Replace text that occurs once in a file.' },
  Bash: { shown: ['command'], description: 'Run a bash command in the working folder.' },
  Agent: { shown: ['prompt', 'subagent_type'] },
  AgentSwarm: {
    shown: ['prompt_template', 'items'],
    description: 'Start a swarm: one subagent for each item, all with the same task. Returns their reports.',
  },
};

export function shorten({ name, parameters }: Tool, offer: Offer): Offer {
  if (UNLISTED.includes(name)) return { ...offer, unlisted: true };
  const { shown, description = offer.briefDescription ?? offer.description } = BRIEFS[name] ?? {};
  if (!shown) return offer;
  return { ...offer, description, without: Object.keys(parameters.shape).filter((key) => !shown.includes(key)) };
}
