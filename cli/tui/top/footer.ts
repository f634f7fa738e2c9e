import { messageOf } from '../../../shared/domain/errors.ts';
import type { Measure } from '../../../shared/view/columns.ts';
import { dim, type Line, strong, toned } from '../../../shared/view/text.ts';
import { createField, type Input } from './input.ts';
import type { Desk, Page, Prompt } from './page.ts';

const NOTICE_MS = 5000;

/** The last line: a question or a prompt, else a notice, else the page's keys. */
export function createFooter(measure: Measure, redraw: () => void) {
  let question: { line: Line; actions: Record<string, () => void> } | undefined;
  let typing: { prompt: Prompt; field: ReturnType<typeof createField> } | undefined;
  let notice: { line: Line; until: number } | undefined;

  const controls: Pick<Desk, 'confirm' | 'ask' | 'say' | 'report'> = {
    confirm: (line, actions) => void (question = { line, actions }),
    ask: (prompt) => void (typing = { prompt, field: createField(prompt.text ?? '') }),
    say(line) {
      notice = line ? { line, until: Date.now() + NOTICE_MS } : undefined;
      redraw();
    },
    report: (outcome) => void outcome.catch((error) => toned('bad', messageOf(error))).then(controls.say),
  };

  function type({ prompt, field }: NonNullable<typeof typing>, input: Input): void {
    if (input.name !== 'enter' && input.name !== 'escape') {
      field.take(input);
      return prompt.change?.(field.text());
    }
    typing = undefined;
    const outcome = input.name === 'enter' ? prompt.submit(field.text()) : prompt.cancel?.();
    if (outcome) controls.report(outcome);
  }

  return {
    controls,
    /** Whether the input was for the footer. */
    take(input: Input): boolean {
      const [asked, typed] = [question, typing];
      question = notice = undefined;
      if (asked) asked.actions[input.name]?.();
      else if (typed) type(typed, input);
      return Boolean(asked ?? typed);
    },
    draw(page: Page, width: number, now: number): { line: Line; column?: number } {
      if (typing) return typing.field.draw(typing.prompt.label, width, measure);
      const hints = page.hints().flatMap(([key, does]) => [strong(key), dim(` ${does}  `)]);
      return { line: question?.line ?? (notice && now < notice.until ? notice.line : hints) };
    },
  };
}
