// Single events as lines, for `agentd logs` and the progress of `run`. These keep no state; conversation.ts does.
import type { ChangeSet } from '../domain/changes.ts';
import { describeCheck } from '../domain/check.ts';
import type { AgentEvent, DurableEvent, EventOf } from '../domain/events.ts';
import type { AssistantMessage, ToolMessage } from '../domain/message.ts';
import { lastDrawn } from '../domain/output.ts';
import { type AgentRecord, isRunning, type NodeKind, type Outcome } from '../domain/record.ts';
import { isSwarm } from '../domain/swarm.ts';
import { head, oneLine } from '../domain/truncate.ts';
import type { AgentMap } from './agents.ts';
import { summarizeCall } from './call-summary.ts';
import { queueNews, queueTally } from './merge-queue.ts';
import { counted } from './numbers.ts';
import { endingOf, failureLines, isCommandFailure } from './output.ts';
import { effort, statusLabel } from './status.ts';
import { memberTally, SAMPLED_MEMBERS, taskOf } from './swarm.ts';
import { dim, type Line, type Span, spansOf, strong, type Tone, toned } from './text.ts';
import { typeLabel } from './tree.ts';
import {
  endedStep,
  phaseLine,
  phaseName,
  phasePrefix,
  replayedNote,
  stepLabel,
  stepLine,
  stepOutcome,
  workflowSummary,
} from './workflow.ts';

const NOTE_CHARS = 160;
const NAME_CHARS = 64;
const PREVIEW_LINES = 8;
const PREVIEW_LINE_CHARS = 200;

/** How an event reads in a transcript. Unless `full`, tool results are cut, and system prompt and reasoning left out. */
export function transcriptLines(event: DurableEvent, full: boolean, kind: NodeKind): Line[] {
  switch (event.type) {
    case 'agent.created':
      return [
        [strong(`${event.identity.id} ${event.identity.type}`), ` ${event.identity.description}`],
        ...(event.command ? [strong('Command'), ...indented(event.command.script)] : []),
      ];
    case 'turn.started':
      return [
        dim(`Started ${event.at}${event.options.model && ` with ${event.options.model}`} in ${event.options.cwd}`),
      ];
    case 'message.system':
      return full ? ['', strong('System'), ...indented(event.content, 'dim')] : [];
    case 'message.user':
      return ['', strong('User'), ...indented(event.content)];
    case 'message.assistant':
      return ['', strong('Assistant'), ...assistantLines(event.message, full)];
    case 'message.tool':
      return toolLines(event.message, full);
    case 'context.compacted':
      return ['', strong('Older steps were replaced by a summary'), ...(full ? indented(event.summary, 'dim') : [])];
    case 'command.ended':
      return [dim(`Background command ${event.id}: ${event.status}`)];
    case 'verify.started':
      return ['', [strong('Check '), describeCheck(event)]];
    case 'verify.ended':
      return [
        event.passed ? toned('good', '  ← passed') : toned('bad', '  ← failed'),
        ...indented(full ? lastDrawn(event.output) : preview(event.output, !event.passed), 'dim', '    '),
      ];
    case 'output.kept':
      return [[toned('warn', '  ← interrupted '), event.command], ...indented(event.output, 'dim', '    ')];
    case 'changes.recorded':
      return event.set.count > 0 ? [dim(changesLine(event.set))] : [];
    case 'rewrite.ended':
      return [dim(rewriteLine(event))];
    case 'member.started':
      return [`  [${event.index}] started as ${event.id}`];
    case 'member.ended':
    case 'member.revised':
      return [[`  [${event.index}] `, toned(event.status === 'completed' ? 'good' : 'bad', event.status)]];
    case 'queue.checked':
      return [['  ', ...queueNews(event), dim(`: ${event.output}`)]];
    case 'queue.decided':
    case 'queue.repairing':
      return [['  ', ...queueNews(event)]];
    case 'phase.started':
      return ['', strong(`Phase ${phaseName(event.title)}`)];
    case 'script.logged':
      return indented(event.text, event.isError && 'bad', '  │ ');
    case 'step.started':
      return [[toned('accent', '  → '), dim(phasePrefix(event.phase)), ...stepLabel(event)]];
    case 'step.ended': {
      const value = full && 'value' in event ? JSON.stringify(event.value, null, 2) : undefined;
      return [[toned('accent', '  ← '), ...stepLine(endedStep(event))], ...indented(value ?? '', 'dim', '    ')];
    }
    case 'steps.replayed':
      return [dim(`  ${replayedNote(event.count)}`)];
    case 'steps.retried':
      return [dim('The steps that have failed run again')];
    case 'swarm_mode.enter':
      return [dim(`Swarm mode on (${event.trigger})`)];
    case 'swarm_mode.exit':
      return [dim('Swarm mode off')];
    case 'turn.rolled_back':
      return ['', toned('warn', 'The turn could not start, and was rolled back')];
    case 'turn.ended':
      return [...resultLines(event.result, kind, full), '', [outcomeLabel(event.outcome), dim(` ${event.at}`)]];
    default:
      return [];
  }
}

/** An agent's result has been shown as its last reply. A command's output is all that there is to read of it. */
function resultLines(result: string | null, kind: NodeKind, full: boolean): Line[] {
  if (result && kind === 'shell') return ['', strong('Output'), ...indented(lastDrawn(result))];
  return result && kind === 'workflow' ? ['', strong('Result'), ...indented(full ? result : preview(result))] : [];
}

function changesLine({ moments, files, count, work }: ChangeSet): string {
  const [own] = Object.values(moments);
  const when = work ? 'Its merge' : `Step ${own?.step}, in turn ${own?.turn},`;
  const more = count > files.length ? ` and ${count - files.length} more` : '';
  return `  ${when} changed ${oneLine(files.join(', '), PREVIEW_LINE_CHARS)}${more}`;
}

function rewriteLine({ kind, failure, movedOn, at }: EventOf<'rewrite.ended'>): string {
  const left = movedOn ? `, after a crash. Changed meanwhile, and left alone: ${note(movedOn.join(', '))}` : '';
  return failure ? `The ${kind} failed ${at}: ${note(failure)}` : `The ${kind} was done ${at}${left}`;
}

function assistantLines({ thinking, content, calls }: AssistantMessage, full: boolean): Line[] {
  return [
    ...indented(full ? (thinking ?? '') : '', 'dim'),
    ...indented(content),
    ...calls.map((call) => [
      toned('accent', `  → ${call.name} `),
      full ? call.arguments : summarizeCall(call.name, call.arguments),
    ]),
  ];
}

function toolLines(result: ToolMessage, full: boolean): Line[] {
  const { name, content, diff } = result;
  const [text, ending] = [diff ?? lastDrawn(content), endingOf(result)];
  const label = ending ? toned(ending.tone, `  ← ${name} ${ending.text}`) : toned('accent', `  ← ${name}`);
  return [label, ...indented(full ? text : preview(text, isCommandFailure(result)), 'dim', '    ')];
}

/** The first lines, or of a command that has failed the last. */
function preview(text: string, hasFailed = false): string {
  const lines = hasFailed ? failureLines(text) : lastDrawn(text).trimEnd().split('\n');
  const shown = lines
    .slice(0, hasFailed ? Infinity : PREVIEW_LINES)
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

/** The lines of a running log for an event that took an agent from `before` to what `agents` now has of it. */
export function progressLines(
  id: string,
  event: AgentEvent,
  before: AgentRecord | undefined,
  agents: AgentMap,
): Line[] {
  const after = agents.get(id);
  if (!after) return [];
  const name = nameSpan(id, typeLabel(after));
  if (event.type === 'step.ended') return stepProgress(event, after, agents);
  // A workflow's check is one of its steps.
  if (after.workflow && event.type.startsWith('verify.')) return [];
  if (event.type === 'script.logged')
    return indented(event.text, event.isError && 'bad', '│ ').map((line) => [name, ...spansOf(line)]);
  const wasRunning = before !== undefined && isRunning(before);
  // Of a swarm's many members, only the end is news, and a workflow tells of its own.
  const isNews = wasRunning && !isRunning(after) && !agents.get(after.swarmId ?? '')?.workflow;
  if (after.swarmId !== null && !isNews && !event.type.startsWith('queue.')) return [];
  const news = wasRunning === isRunning(after) ? stepNews(event) : statusNews(after);
  const output = outputNews(event).map((line) => [name, dim(`│ ${line}`)]);
  return [...(news ? [[name, ...news]] : []), ...output];
}

/** Of a command that has failed, or was cut short. */
function outputNews(event: AgentEvent): string[] {
  const output =
    (event.type === 'message.tool' && isCommandFailure(event.message) && event.message.content) ||
    (event.type === 'verify.ended' && !event.passed && event.output) ||
    (event.type === 'output.kept' && event.output);
  return output ? preview(output, true).split('\n') : [];
}

const nameSpan = (id: string, type: string): Span => dim(`${id} ${oneLine(type, NAME_CHARS).padEnd(7)} `);

function stepProgress(event: EventOf<'step.ended'>, { id, workflow }: AgentRecord, agents: AgentMap): Line[] {
  const isCompleted = event.status === 'completed';
  const phase = workflow?.phases.find(({ title }) => title === event.phase);
  const count = phase?.[isCompleted ? 'completed' : 'failed'] ?? 0;
  // After its first steps, a phase gets a line at 30, 40 and so on, then at 200, 300 and so on.
  if (phase && count > SAMPLED_MEMBERS)
    return /^\d0+$/.test(`${count}`) ? [[nameSpan(id, 'workflow'), ...phaseLine(phase)]] : [];
  const agent = event.kind === 'agent' && isCompleted && agents.get(event.id ?? '');
  const type = (event.kind === 'agent' && agents.get(event.id ?? '')?.type) || event.kind;
  const outcome = [...stepOutcome(endedStep(event)), dim(agent ? ` after ${effort(agent, Date.now())}` : '')];
  return [[nameSpan(event.id ?? id, type), dim(phasePrefix(event.phase)), `${event.label} `, ...outcome]];
}

function statusNews(record: AgentRecord): Span[] {
  if (isRunning(record)) return [toned('accent', 'started '), note(record.description)];
  if (isSwarm(record)) return [statusLabel(record), `: ${memberTally(record)}`];
  if (record.workflow) return workflowSummary(record, Date.now());
  if (record.queue) return [statusLabel(record), `: ${queueTally(record)}`];
  const task = record.swarmId === null ? '' : `${taskOf(record)} `;
  // A root's error is the outcome of the run, which is reported in full.
  const error = record.parentId && record.error ? `: ${note(record.error)}` : '';
  return [task, statusLabel(record), dim(` after ${effort(record, Date.now())}`), error];
}

function stepNews(event: AgentEvent): Span[] | null {
  switch (event.type) {
    case 'phase.started':
      return [toned('accent', 'phase '), strong(phaseName(event.title))];
    case 'call.started':
      return [strong(oneLine(event.name, NAME_CHARS)), ` ${note(event.summary)}`];
    case 'message.assistant': {
      const { content, calls } = event.message;
      const isRemark = event.spend && calls.length > 0 && content.trim() !== '';
      return isRemark ? [note(content)] : null;
    }
    case 'message.tool': {
      const [{ name, content }, ending] = [event.message, endingOf(event.message)];
      // A subagent's failure has a line of its own.
      if (!ending || event.reports?.length) return null;
      const label = toned(ending.tone, `${oneLine(name, NAME_CHARS)} ${ending.text}`);
      return isCommandFailure(event.message) ? [label] : [label, dim(`: ${note(content)}`)];
    }
    case 'queue.checked':
    case 'queue.decided':
    case 'queue.repairing':
      return queueNews(event);
    case 'verify.started':
      return [strong('Check'), ` ${note(describeCheck(event))}`];
    case 'verify.ended':
      return event.passed ? null : [toned('bad', 'Check failed')];
    case 'output.kept':
      return [toned('warn', 'interrupted '), note(event.command)];
    case 'retry':
      return [toned('warn', 'retrying '), note(event.reason)];
    case 'context.compacted':
      return [dim('replaced its older steps by a summary')];
    default:
      return null;
  }
}

const note = (text: string): string => oneLine(text, NOTE_CHARS);
