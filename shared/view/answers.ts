// How a person's input becomes the answer to an approval, a plan or a question. Front ends only draw and read keys.
import { type Answer, canBeSaved, isAboutHost, type Question, type Request } from '../domain/request.ts';

export type Choice = 'approve' | 'always' | 'save' | 'deny';

const CHOICES: Record<Request['kind'], Choice[]> = {
  permission: ['approve', 'always', 'save', 'deny'],
  plan: ['approve', 'deny'],
  question: ['deny'],
};

/** What a person may type for each choice. */
export const CHOICE_WORDS: Record<Choice, string[]> = {
  approve: ['y', 'yes'],
  always: ['a', 'always'],
  save: ['s', 'save'],
  deny: ['n', 'no'],
};

/** A question can only be declined this way. Its answer is `{ verdict: 'answered' }`, from `answerOfReplies`. */
export const choicesFor = (request: Request): Choice[] =>
  CHOICES[request.kind].filter((choice) =>
    choice === 'save'
      ? canBeSaved(request)
      : choice !== 'always' || (request.kind === 'permission' && request.rules.length > 0),
  );

export const labelOf = (request: Request, choice: Choice): string =>
  ({
    approve: 'Approve',
    always: 'Always in this session',
    save: isAboutHost(request) ? 'Always in every project' : 'Always in this project',
    deny: 'Deny',
  })[choice];

/** `reason` goes with a denial, and the model reads it. */
export function answerOfChoice(choice: Choice, reason = ''): Answer {
  if (choice === 'deny') return { verdict: 'denied', reason: reason.trim() || undefined };
  if (choice === 'save') return { verdict: 'approved', always: true, similar: true, save: true };
  return choice === 'always' ? { verdict: 'approved', always: true, similar: true } : { verdict: 'approved' };
}

/** A choice's word picks it, and any other text is a reason to deny. Null for a blank. */
export function answerOfText(request: Request, typed: string): Answer | null {
  const word = typed.trim().toLowerCase();
  if (!word) return null;
  const choice = choicesFor(request).find((each) => CHOICE_WORDS[each].includes(word));
  return choice ? answerOfChoice(choice) : answerOfChoice('deny', typed);
}

/** One reply for each question, in order: an option's number, its label, or the person's own words. */
export const answerOfReplies = (answers: string[]): Answer => ({ verdict: 'answered', answers });

/** The reply for the options at the indexes `picked`. Where only one answer is wanted, typed words replace a pick. */
export function replyOf({ options, multiSelect }: Question, picked: number[], typed = ''): string {
  const ownWords = typed.trim();
  if (ownWords && !multiSelect) return ownWords;
  const labels = picked.map((index) => options[index]?.label.trim() || `${index + 1}`);
  // The daemon reads a list of digits as the options' numbers, so labels that are digits go by number too.
  const isAmbiguous = !ownWords && labels.length > 1 && labels.every((label) => /^\d$/.test(label));
  return [...(isAmbiguous ? picked.map((index) => index + 1) : labels), ownWords].filter(Boolean).join(', ');
}
