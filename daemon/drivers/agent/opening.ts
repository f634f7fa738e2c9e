import type { Surroundings } from '../../../shared/protocol/link.ts';
import { fillRuntimeVariables } from '../../config/agent-types/prompt.ts';
import { promptText } from '../../runtime/prompts.ts';
import type { Turn } from '../../runtime/turn.ts';
import { openingInstructions } from './instructions.ts';

/** Writes the system prompt, which then never changes, and the first request. */
export function openConversation(turn: Turn, { gitContext }: Surroundings): void {
  const { agent } = turn;
  const { record, history } = agent;
  if (history.messages.length === 0) {
    const instructions = openingInstructions(turn);
    const parts = [
      (record.parentId ?? agent.lineage.at(-1)?.record.guest) && promptText('subagent'),
      fillRuntimeVariables(history.type.prompt, record),
      instructions && `# Instructions from the user and the project\n\n${instructions}`,
      // Last, so that agents in other folders still share a cached prefix.
      `Working folder: ${record.cwd}\nSystem: ${process.platform}\nDate: ${record.createdAt.slice(0, 10)}`,
    ];
    agent.write({ type: 'message.system', content: parts.filter(Boolean).join('\n\n'), cwd: record.cwd });
  }
  const content = [gitContext, ...history.inbox].filter(Boolean).join('\n\n');
  if (gitContext) agent.savePrompt(content);
  agent.write({ type: 'message.user', content, taken: history.inbox.length });
}
