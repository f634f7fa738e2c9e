// Tells a person who is looking elsewhere that an agent waits for them.
import type { Request } from '../../shared/domain/request.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { printable } from '../../shared/view/text.ts';
import { isScreen } from './screen.ts';

const BELL = '\x07';
const [SAVE_TITLE, RESTORE_TITLE] = ['\x1b[22;2t', '\x1b[23;2t'];
const setTitle = (title: string): string => `\x1b]2;${oneLine(printable(title), 80)}${BELL}`;

let shownId: string | undefined;

const restore = (): void => callAttentionTo(undefined);

/** Names the request in the terminal's title, and rings unless one was waiting already. Without one, gives the title back. */
export function callAttentionTo(request: Request | undefined): void {
  if (request?.id === shownId || !isScreen(process.stderr)) return;
  if (!shownId) process.once('exit', restore);
  if (request) {
    process.stderr.write((shownId ? '' : SAVE_TITLE + BELL) + setTitle(`agentd needs you: ${request.summary}`));
  } else {
    process.off('exit', restore);
    // A terminal that cannot restore a title shows its own for an empty one.
    process.stderr.write(setTitle('') + RESTORE_TITLE);
  }
  shownId = request?.id;
}
