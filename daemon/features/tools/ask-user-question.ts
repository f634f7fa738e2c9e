import * as z from 'zod';
import { toolError } from '../../../shared/domain/message.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import { type Question, spellOut } from '../../../shared/domain/request.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import { isUnattended } from '../../runtime/permissions.ts';
import { defineDaemonTool } from '../../runtime/tool.ts';

const question = z.object({
  question: z.string().min(1).max(2000),
  options: z
    .array(z.object({ label: z.string().max(200), description: z.string().max(500).optional() }))
    .max(9)
    .default([]),
  multi_select: z.boolean().default(false),
});

export const askUserQuestionTool = defineDaemonTool({
  name: 'AskUserQuestion',
  description:
    'Asks the user and waits for the answer. Use it only for a choice that is theirs and that you cannot look up. They may answer freely instead of picking an option.',
  parameters: z.object({ questions: z.array(question).min(1).max(4) }),
  concurrent: false,
  effect: 'none',

  offer: (turn) => (isUnattended(turn) ? null : {}),

  async run(args, { turn, maxChars }) {
    const questions = args.questions.map(({ multi_select, ...rest }) => ({ ...rest, multiSelect: multi_select }));
    const summary = oneLine(questions[0]?.question ?? '', 100);
    const decision = await turn.ask({ kind: 'question', questions }, summary);
    if (decision.verdict !== 'answered') {
      const reason = decision.verdict === 'denied' && decision.reason;
      return toolError(
        `The user gave no answer${reason ? `, and said: ${unframed(reason)}` : '. Decide yourself, and say what you assumed.'}`,
      );
    }
    return { content: cutMiddle(unframed(pairUp(questions, decision.answers)), maxChars) };
  },
});

function pairUp(questions: Question[], answers: string[]): string {
  if (answers.length !== questions.length) return `The user answered:\n${answers.join('\n')}`;
  return questions
    .map((asked, place) => `${asked.question}\nThe user answered: ${spellOut(asked, answers[place] ?? '')}`)
    .join('\n\n');
}
