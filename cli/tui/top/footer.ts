import { messageOf } from '../../../shared/domain/errors.ts';
import type { Measure } from '../../../shared/view/columns.ts';
import { dim, type Line, strong, toned } from '../../../shared/view/text.ts';
import { createEditor, type TextEditor, edit, restoreText, layOut, takeText } from '../editor.ts';
import type { Key } from '../keys.ts';
import type { App, Page, Prompt } from './page.ts';

const NOTICE_MS = 5000;

/** A paste is called `paste` whatever it holds, so it can never act as keys. */
export const nameOf = ({ name, text }: Key): string => (name === 'text' ? text : name);

/** The last line: a question or a prompt, else a notice, else the page's keys. */
export function createFooter(measure: Measure, redraw: () => void) {
  let question: { line: Line; actions: Record<string, () => void> } | undefined;
  let typing: { prompt: Prompt; editor: TextEditor } | undefined;
  let notice: { line: Line; until: number } | undefined;

  const controls: Pick<App, 'confirm' | 'ask' | 'say' | 'report'> = {
    confirm: (line, actions) => void (question = { line, actions }),
    ask(prompt) {
      typing = { prompt, editor: createEditor([]) };
      restoreText(typing.editor, prompt.text ?? '');
    },
    say(line) {
      notice = line ? { line, until: Date.now() + NOTICE_MS } : undefined;
      redraw();
    },
    report: (outcome) => void outcome.catch((error) => toned('bad', messageOf(error))).then(controls.say),
  };

  function type({ prompt, editor }: NonNullable<typeof typing>, key: Key): void {
    if (key.name !== 'return' && key.name !== 'escape') {
      edit(editor, key);
      return prompt.change?.(editor.text);
    }
    typing = undefined;
    const outcome = key.name === 'return' ? prompt.submit(takeText(editor)) : prompt.cancel?.();
    if (outcome) controls.report(outcome);
  }

  /** Only the row that holds the cursor. */
  function drawTyping({ prompt: { label }, editor }: NonNullable<typeof typing>, width: number) {
    const start = label.length + 1 < width / 2 ? `${label} ` : `${label.split(/[ :,]/)[0]}: `;
    const { rows, cursor } = layOut(
      { ...editor, text: editor.text.replaceAll('\n', '⏎') },
      width - start.length - 1,
      measure,
    );
    return { line: [strong(start), rows[cursor.row] ?? ''], column: start.length + cursor.column };
  }

  return {
    controls,
    /** Whether the key was for the footer. */
    take(key: Key): boolean {
      const [asked, typed] = [question, typing];
      question = notice = undefined;
      if (asked) asked.actions[nameOf(key)]?.();
      else if (typed) type(typed, key);
      return Boolean(asked ?? typed);
    },
    draw(page: Page, width: number, now: number): { line: Line; column?: number } {
      if (typing) return drawTyping(typing, width);
      const hints = page.hints().flatMap(([key, does]) => [strong(key), dim(` ${does}  `)]);
      return { line: question?.line ?? (notice && now < notice.until ? notice.line : hints) };
    },
  };
}
