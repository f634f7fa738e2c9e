// Stdin as text for a prompt.
import { once } from 'node:events';
import { fstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { AgentdError } from '../shared/domain/errors.ts';
import { MAX_PROMPT_CHARS } from '../shared/protocol/version.ts';
import { dim } from '../shared/view/text.ts';
import { inform, warn } from './terminal/output.ts';

const NAME_A_FILE = 'Save the material in a file, and name the file in the prompt.';

/** A `socket` is what Node gives a program that it starts. `none` is a terminal, a device or an empty file. */
export function kindOfStdin(): 'none' | 'file' | 'pipe' | 'socket' {
  const stats = fstatSync(0);
  if (stats.isFile()) return stats.size > 0 ? 'file' : 'none';
  return stats.isFIFO() ? 'pipe' : stats.isSocket() ? 'socket' : 'none';
}

export const namesStdin = (path = ''): boolean => ['-', '/dev/stdin', '/dev/fd/0'].includes(path);

/** For a command that reads stdin only if one of `paths` names it. Nobody can look into a pipe without taking from it. */
export function noteIfUnread(advice: string, ...paths: (string | undefined)[]): void {
  if (['pipe', 'file'].includes(kindOfStdin()) && !paths.some((path) => namesStdin(path)))
    inform([dim('note: '), `stdin is left unread. ${advice}`]);
}

/** Whether another program has read a part of the file, as a shell's loop has. Only Linux tells. */
export const isPartlyRead = (): boolean =>
  /^pos:\s*[1-9]/m.test(unlessGone(() => readFileSync('/proc/self/fdinfo/0', 'utf8')) ?? '');

/**
 * Whose output is piped to stdin. The shell waits for a command of this `pipeline` anyway. With `none`, a program such as sshd
 * only holds the pipe open. Only Linux tells.
 */
export function producerOfStdin(): 'pipeline' | 'other' | 'none' {
  const pipe = fileOf('self', 0);
  if (!pipe) return 'other';
  const producers = readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && fileOf(pid, 1) === pipe);
  if (producers.length === 0) return 'none';
  const isMadeForUs = pipe.startsWith('pipe:') && fileOf(process.ppid, 0) !== pipe;
  return isMadeForUs && producers.some((pid) => parentOf(pid) === process.ppid) ? 'pipeline' : 'other';
}

const fileOf = (pid: string | number, descriptor: number) =>
  unlessGone(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`));
const parentOf = (pid: string) =>
  unlessGone(() => Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]));

function unlessGone<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Waits for the first byte, and gives false if the end comes instead. */
export async function hasInput(): Promise<boolean> {
  await once(process.stdin, 'readable');
  return process.stdin.readableLength > 0;
}

/** Line ends stay as they are, since they may be what a diff is about. */
export async function readStdin(): Promise<string> {
  const { readBytes, decode } = await import('./input-files.ts');
  const text = decode(await readBytes('-', NAME_A_FILE));
  if (text.includes('\0')) {
    const advice = 'Pipe text in UTF-8, or save it in a file, and name the file in the prompt.';
    throw new AgentdError(
      'usage',
      `stdin has a NUL, as binary files and UTF-16 without a byte-order mark do. ${advice}`,
    );
  }
  checkLength(text);
  const damage = text.indexOf('\ufffd');
  if (damage >= 0) {
    const line = text.slice(0, damage).split('\n').length;
    warn(`stdin: Line ${line} is not UTF-8, so the agent sees \ufffd for such bytes. iconv converts other encodings.`);
  }
  return text;
}

export function checkLength(prompt: string): void {
  if (prompt.length > MAX_PROMPT_CHARS)
    throw new AgentdError('usage', `The prompt is longer than ${MAX_PROMPT_CHARS} characters. ${NAME_A_FILE}`);
}
