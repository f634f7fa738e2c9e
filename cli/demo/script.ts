// What the demo's stand-in for a model says. Its moves are fixed; its findings are computed from the tools' results.
import { EXPLORATIONS } from './explorations.ts';
import type { Call, Conversation, Reply } from './model-server.ts';
import { RUNAWAY_COMMAND } from './runaway.ts';

export const ROOT_TASK = 'survey this folder';
const RUNAWAY_TASK = 'run away';

/** Marks a prompt, since a subagent's first message also quotes commits and file names. */
const promptFor = (task: string): string => `Scripted task: ${task}.`;

const FINDING = /^Finding: (.*)$/m;

/** With it a report is long enough not to be asked for again. */
const METHOD =
  'This report comes from a script, not a model. It was computed from the results of the tool calls above, ' +
  'which ran for real in a worker of their own. The parent sees this message and none of those results.';

export function replyTo({ task, results }: Conversation): Reply {
  const exploration = EXPLORATIONS.find(({ description }) => task.includes(promptFor(description)));
  if (exploration) {
    const next = exploration.next(results);
    return typeof next === 'string' ? { text: `Finding: ${next}\n\n${METHOD}` } : { calls: [next] };
  }
  if (task.includes(promptFor(RUNAWAY_TASK))) return { calls: [['Bash', { command: RUNAWAY_COMMAND }]] };
  return rootReply(results);
}

function rootReply(results: string[]): Reply {
  if (results.length === 0) {
    const calls = EXPLORATIONS.map(({ description }) => delegate('explore', description));
    return { text: 'Three independent questions, so three subagents at once.', calls };
  }
  if (results.length === EXPLORATIONS.length) {
    return { text: 'Next, a subagent that will not stop by itself.', calls: [delegate('coder', RUNAWAY_TASK)] };
  }
  const findings = EXPLORATIONS.map(
    ({ description }, index) => FINDING.exec(results[index] ?? '')?.[1] ?? `Could not ${description} in time.`,
  );
  const fate = results.at(-1)?.includes('killed') ? 'was killed' : 'ended';
  return {
    text: [...findings, `The runaway ${fate}, and I went on without it.`].map((line) => `- ${line}`).join('\n'),
  };
}

const delegate = (type: string, description: string): Call => [
  'Agent',
  { subagent_type: type, description, prompt: promptFor(description) },
];
