// A request as a form, in the flat JSON Schema that MCP and ACP both use for elicitation.
import type { Answer, Request } from '../domain/request.ts';
import { answerOfChoice, answerOfReplies, choicesFor } from './answers.ts';
import { requestLines } from './requests.ts';
import { plainText, printable } from './text.ts';

type Field = { type: 'string'; title: string; enum?: string[] };

export interface Form {
  message: string;
  requestedSchema: { type: 'object'; properties: Record<string, Field>; required: string[] };
}

export function formOf(request: Request): Form {
  const message = printable(requestLines(request).map(plainText).join('\n'));
  const properties = fieldsOf(request);
  const required = Object.keys(properties).filter((name) => name !== 'reason');
  return { message, requestedSchema: { type: 'object', properties, required } };
}

function fieldsOf(request: Request): Record<string, Field> {
  if (request.kind === 'question') {
    return Object.fromEntries(
      request.questions.map(({ question, options }, index) => [
        `answer${index + 1}`,
        { type: 'string', title: options.length > 0 ? `${question} (a number, or your own words)` : question },
      ]),
    );
  }
  return {
    decision: { type: 'string', title: 'Decision', enum: choicesFor(request) },
    reason: { type: 'string', title: 'If you deny, what the agent is told' },
  };
}

/** Null if nothing was decided. A form that was sent back empty approves nothing. */
export function answerOf(
  request: Request,
  { action, content }: { action: string; content?: Record<string, unknown> | null },
): Answer | null {
  if (action === 'decline') return answerOfChoice('deny');
  if (action !== 'accept' || !content) return null;
  const text = (name: string) => (typeof content[name] === 'string' ? content[name].trim() : '');
  if (request.kind === 'question') {
    const answers = request.questions.map((_, index) => text(`answer${index + 1}`));
    return answers.some(Boolean) ? answerOfReplies(answers.map((each) => each || '(nothing)')) : null;
  }
  const choice = choicesFor(request).find((each) => each === content.decision);
  return choice ? answerOfChoice(choice, text('reason')) : null;
}
