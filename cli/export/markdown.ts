import type { CallEntry, Entry } from '../../shared/view/conversation.ts';
import { escapeDiff } from '../../shared/view/diff.ts';
import { endingOf } from '../../shared/view/output.ts';
import { plainText } from '../../shared/view/text.ts';
import { phaseName, stepLine } from '../../shared/view/workflow.ts';
import { argumentsText, callTime, outcomeLabel } from '../web/render/wording.ts';
import { COLUMNS, type Format } from './format.ts';
import { escaped, fenced, rewritten, row } from './safe-markdown.ts';

const paragraphs = (parts: (string | false | undefined)[]): string => `${parts.filter(Boolean).join('\n\n')}\n\n`;

export const markdown: Format = {
  begin: (title) => `# ${escaped(title)}\n\n${row(COLUMNS)}\n${row(COLUMNS.map(() => '---'))}\n`,
  contentsRow: (id, depth, cells) =>
    `${row([`${'&emsp;'.repeat(depth)}[${id}](#${id})`, ...cells.map((cell) => escaped(plainText(cell)))])}\n`,
  endContents: '\n',
  heading: (id, title, facts) =>
    paragraphs([
      `## ${id}`,
      `**${escaped(title).trim()}**`,
      facts.map(([label = '', value = '']) => fact(plainText(label), escaped(plainText(value)))).join('\n'),
    ]),
  entry: (entry) => paragraphs(partsOf(entry)),
  end: '',
};

/** A row with no label goes on from the one before. */
const fact = (label: string, value: string): string => (label ? `- ${label}: ${value}` : `  - ${value}`);

function partsOf(entry: Entry): (string | false | undefined)[] {
  switch (entry.kind) {
    case 'prompt':
      return ['### Prompt', fenced(entry.text)];
    case 'note':
      return ['### Note from agentd', fenced(entry.text)];
    case 'compacted':
      return ['### The context was compacted', fenced(entry.summary)];
    case 'reply':
      return [
        ...(entry.thinking.trim() ? ['### Reasoning', fenced(entry.thinking)] : []),
        ...(entry.text.trim() ? ['### Reply', rewritten(entry.text)] : []),
      ];
    case 'call':
      return callParts(entry);
    case 'phase':
      return [`### Phase: ${escaped(phaseName(entry.title))}`];
    case 'step':
      return [`- ${escaped(plainText(stepLine(entry.step)))}`];
    case 'output':
      return [fenced(entry.text)];
    case 'ended':
      return [
        `### Ended: ${escaped(plainText(outcomeLabel(entry.outcome)))}`,
        'error' in entry.outcome && escaped(entry.outcome.error),
        ...entry.notes.map(escaped),
      ];
  }
}

const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

function callParts(call: CallEntry & { at: string }): (string | undefined)[] {
  const { name, taskId, result } = call;
  return [
    `### Call: ${escaped(name)}`,
    fenced(argumentsText(call.arguments)),
    taskId && (taskId.startsWith('b') ? `It started ${taskId}.` : `It started [${taskId}](#${taskId}).`),
    result ? `${capitalized(endingOf(result)?.text ?? 'result')} after ${callTime(call)}:` : 'It has no result yet.',
    result && fenced(result.content),
    result?.diff && fenced(escapeDiff(result.diff), 'diff'),
  ];
}
