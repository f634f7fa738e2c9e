// A request as a form, in the flat JSON Schema that MCP and ACP both use for elicitation.
import type { Answer, Request } from '../domain/request.ts';
import { requestLines } from './requests.ts';
import { printable, spansOf, textOf } from './text.ts';

type Field = { type: 'string'; title: string; enum?: string[] };

export interface Form {
  message: string;
  requestedSchema: { type: 'object'; properties: Record<string, Field>; required: string[] };
}

const VERDICTS = new Map<unknown, Answer>([
  ['approve', { verdict: 'approved' }],
  ['always', { verdict: 'approved', always: true }],
]);

export function formOf(request: Request): Form {
  const message = printable(
    requestLines(request)
      .map((line) => spansOf(line).map(textOf).join(''))
      .join('\n'),
  );
  const properties = fieldsOf(request);
  const required = Object.keys(properties).filter((name) => name !== 'reason');
  return { message, requestedSchema: { type: 'object', properties, required } };
}

function fieldsOf(request: Request): Record<string, Field> {
  if (request.kind === 'question') {
    return Object.fromEntries(
      request.questions.map(({ question, options }, place) => [
        `answer${place + 1}`,
        { type: 'string', title: options.length > 0 ? `${question} (a number, or your own words)` : question },
      ]),
    );
  }
  const choices = request.kind === 'plan' ? ['approve', 'deny'] : ['approve', 'always', 'deny'];
  return {
    decision: { type: 'string', title: 'Decision', enum: choices },
    reason: { type: 'string', title: 'If you deny, what the agent is told' },
  };
}

/** Null if nothing was decided. A form that was sent back empty approves nothing. */
export function answerOf(
  request: Request,
  { action, content }: { action: string; content?: Record<string, unknown> | null },
): Answer | null {
  if (action === 'decline') return { verdict: 'denied' };
  if (action !== 'accept' || !content) return null;
  const text = (name: string) => (typeof content[name] === 'string' ? content[name].trim() : '');
  if (request.kind === 'question') {
    const answers = request.questions.map((_, place) => text(`answer${place + 1}`));
    return answers.some(Boolean) ? { verdict: 'answered', answers: answers.map((each) => each || '(nothing)') } : null;
  }
  if (content.decision === 'deny') return { verdict: 'denied', reason: text('reason') || undefined };
  return VERDICTS.get(content.decision) ?? null;
}
