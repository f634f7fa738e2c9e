// Gives the model what a person attached, each in a message of its own after the one that it came with.
import type { Attachment } from '../../../shared/domain/attachment.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { toolError, type UserMessage } from '../../../shared/domain/message.ts';
import { note, unframed } from '../../../shared/domain/notes.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import { counted } from '../../../shared/view/numbers.ts';
import { readFile } from '../../runtime/own-command.ts';
import type { Turn } from '../../runtime/turn.ts';

const SMALLEST_CHARS = 500;
const LABEL_CHARS = 200;

type Content = Omit<UserMessage, 'role'>;

export async function deliverAttachments(turn: Turn, roomChars: number): Promise<void> {
  const { agent } = turn;
  const due = [...agent.history.attachments];
  const maxChars = Math.max(SMALLEST_CHARS, Math.floor(roomChars / due.length));
  for (const each of due) {
    const content = each.kind === 'command' ? ofCommand(each, maxChars) : await ofFile(turn, each, maxChars);
    turn.signal.throwIfAborted();
    agent.write({ type: 'message.user', ...content, taken: 0 });
  }
}

function ofCommand({ command, output, status }: Attachment & { kind: 'command' }, maxChars: number): Content {
  const about = `Before that message, the user ran this command (${status}). Its output follows.\n$ ${command}`;
  return {
    content: framed(about, cutMiddle(output, maxChars) || '(no output)'),
    attached: { label: `!${oneLine(command, LABEL_CHARS)}`, summary: `${linesIn(output)}, ${status}` },
  };
}

async function ofFile(turn: Turn, { kind, path }: Attachment & { path: string }, maxChars: number): Promise<Content> {
  const tool = kind === 'image' ? 'ReadMediaFile' : 'Read';
  const { content, image, isError, file } = await readFile(turn, tool, path, maxChars).catch((error: unknown) => {
    if (turn.signal.aborted || !(error instanceof AgentdError)) throw error;
    return toolError(error.message);
  });
  const about = `The user attached ${path}${isError ? ', but it could not be read' : `. This is what ${tool} gives`}.`;
  const summary = isError ? content : image ? image.mediaType : sizeOfPage(content);
  return {
    content: framed(about, content),
    image,
    attached: { label: oneLine(path, LABEL_CHARS), summary, isError, file },
  };
}

/** The material stands outside the note, since it is not agentd that says it. */
const framed = (about: string, material: string): string => `${note(unframed(about))}\n${unframed(material)}`;

/** `Read` numbers the lines of the file, and says so if it has left some out. */
function sizeOfPage(page: string): string {
  const lines = counted(page.match(/^\d+\t/gm)?.length ?? 0, 'line');
  return /^\[More lines follow/m.test(page) ? `only the first ${lines}` : lines;
}

const linesIn = (text: string): string => counted(text.trim() ? text.trimEnd().split('\n').length : 0, 'line');
