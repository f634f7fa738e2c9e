import type { DurableEvent } from '../domain/events.ts';
import type { AssistantMessage, ToolMessage } from '../domain/message.ts';
import type { Outcome } from '../domain/record.ts';
import { head } from '../domain/truncate.ts';
import { summarizeCall } from './call-summary.ts';
import { counted } from './numbers.ts';
import { dim, type Line, strong, type Tone, toned } from './text.ts';

const PREVIEW_LINES = 8;
const PREVIEW_LINE_CHARS = 200;

/** How an event reads in a transcript. Unless `full`, tool results are cut, and system prompt and reasoning left out. */
export function transcriptLines(event: DurableEvent, full: boolean): Line[] {
  switch (event.type) {
    case 'agent.created':
      return [[strong(`${event.identity.id} ${event.identity.type}`), ` ${event.identity.description}`]];
    case 'turn.started':
      return [dim(`Started ${event.at} with ${event.options.model} in ${event.options.cwd}`)];
    case 'message.system':
      return full ? ['', strong('System'), ...indented(event.content, 'dim')] : [];
    case 'message.user':
      return ['', strong('User'), ...indented(event.content)];
    case 'message.assistant':
      return ['', strong('Assistant'), ...replyLines(event.message, full)];
    case 'message.tool':
      return resultLines(event.message, full);
    case 'context.compacted':
      return ['', strong('Older steps were replaced by a summary'), ...(full ? indented(event.summary, 'dim') : [])];
    case 'command.ended':
      return [dim(`Background command ${event.id}: ${event.status}`)];
    case 'member.started':
      return [`  [${event.index}] started as ${event.id}`];
    case 'member.ended':
      return [[`  [${event.index}] `, toned(event.status === 'completed' ? 'good' : 'bad', event.status)]];
    case 'swarm_mode.enter':
      return [dim(`Swarm mode on (${event.trigger})`)];
    case 'swarm_mode.exit':
      return [dim('Swarm mode off')];
    case 'turn.rolled_back':
      return ['', toned('warn', 'The turn could not start, and was rolled back')];
    case 'turn.ended':
      return ['', [outcomeLabel(event.outcome), dim(` ${event.at}`)]];
    default:
      return [];
  }
}

function replyLines({ thinking, content, calls }: AssistantMessage, full: boolean): Line[] {
  return [
    ...indented(full ? (thinking ?? '') : '', 'dim'),
    ...indented(content),
    ...calls.map((call) => [
      toned('accent', `  → ${call.name} `),
      full ? call.arguments : summarizeCall(call.name, call.arguments),
    ]),
  ];
}

function resultLines({ name, content, diff, isError }: ToolMessage, full: boolean): Line[] {
  const text = diff ?? content;
  const label = isError ? toned('bad', `  ← ${name} failed`) : toned('accent', `  ← ${name}`);
  return [label, ...indented(full ? text : preview(text), 'dim', '    ')];
}

function preview(text: string): string {
  const lines = text.trimEnd().split('\n');
  const shown = lines
    .slice(0, PREVIEW_LINES)
    .map((line) => (line.length > PREVIEW_LINE_CHARS ? `${head(line, PREVIEW_LINE_CHARS)}…` : line));
  const hidden = lines.length - shown.length;
  return [...shown, ...(hidden ? [`… ${counted(hidden, 'more line')}`] : [])].join('\n');
}

const outcomeLabel = (outcome: Outcome) =>
  outcome.status === 'completed'
    ? toned('good', 'completed')
    : toned('bad', `${outcome.status} (${outcome.reason}): ${outcome.error}`);

/** Indenting also keeps a message's text from passing for a heading. */
function indented(text: string, tone?: Tone, indent = '  '): Line[] {
  const lines = text.trim() ? text.trimEnd().split('\n') : [];
  return lines.map((line) => (tone ? toned(tone, indent + line) : indent + line));
}
