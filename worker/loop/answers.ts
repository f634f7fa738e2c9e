import { failed, type Outcome } from '../../shared/domain/record.ts';
import type { Job, Reply } from '../../shared/protocol/link.ts';

const FULLER_REPORT =
  'Your last message is all that the parent will see, and it is very short. Write the whole report now: what you found or changed, with paths, and what is left.';

/** How the turn ends if this answer stands, and what to tell the model if it may have another try. */
export interface Judgement {
  outcome: Outcome;
  objection?: string;
}

export async function judgeOf({ schema, summaryMinChars }: Job): Promise<(reply: Reply) => Judgement> {
  if (!schema) {
    return ({ textLength }) => ({
      outcome: { status: 'completed' },
      objection: textLength < summaryMinChars ? FULLER_REPORT : undefined,
    });
  }
  // Here rather than in the daemon, since a schema's patterns can take any time.
  const check = (await import('../../shared/schema/result-schema.ts')).compileSchema(schema);
  return ({ text = '' }) => {
    const verdict = check(text);
    if ('data' in verdict) return { outcome: { status: 'completed', data: verdict.data } };
    return {
      outcome: failed('invalid_result', `Its answer does not fit the schema: ${verdict.problem}.`),
      objection: `Your answer does not fit the schema: ${verdict.problem}. Send the corrected JSON alone.`,
    };
  };
}
