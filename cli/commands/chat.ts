import { AgentdError, codeOf, messageOf } from '../../shared/domain/errors.ts';
import { type LaunchFlags, runOptionsOf } from '../attach/launch.ts';
import type { Opening } from '../tui/chat/run.ts';
import { loadViews } from '../tui/load.ts';
import { offeringInit } from './init.ts';

interface Flags extends LaunchFlags {
  continue?: boolean;
  resume?: boolean;
}

export default async function chat(first: string | undefined, second: string | undefined, given: Flags): Promise<void> {
  const { continue: isLatest, resume: isPicked, ...flags } = given;
  const opening = openingOf(first, second, isLatest ? 'latest' : isPicked ? 'pick' : undefined);
  const views = await loadViews(
    'chat',
    'Without one, use "agentd run PROMPT", then "agentd resume ID PROMPT" to go on or "agentd send ID TEXT" to steer.',
  );
  const { runChat } = await views.chat();
  const options = await runOptionsOf({ onAsk: 'wait', ...flags });
  await offeringInit(() => runChat(opening, options)).catch((error: unknown) => {
    const isUnknownId = codeOf(error) === 'unknown' && messageOf(error).includes(`"${opening.id}"`);
    throw isUnknownId && !second ? new AgentdError('unknown', `${messageOf(error)} ${ONE_WORD}`) : error;
  });
}

const ONE_WORD = 'One word counts as an id, so a first message needs two or more, in quotes.';

/** One word is never taken for a message, so that a mistyped id costs nothing. Some scripts have no spaces. */
const isMessage = (text: string): boolean =>
  /\S\s+\S|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u.test(text);

function openingOf(first: string | undefined, second: string | undefined, find: Opening['find']): Opening {
  const [id, prompt] = second === undefined && isMessage(first ?? '') ? [undefined, first] : [first, second];
  const fault =
    ([first, second].some((text) => text?.trim() === '') &&
      'An argument is empty. Give an id or a message, or leave it out.') ||
    (find === 'pick' &&
      first !== undefined &&
      '--resume lists the sessions, and takes no id or message. Leave one of them out.') ||
    (find && id !== undefined && `--continue finds the session itself, and takes no id. ${ONE_WORD}`) ||
    (id !== undefined && isMessage(id) && 'Give the whole message as one argument, after the id if there is one.');
  if (fault) throw new AgentdError('usage', fault);
  return { id: id?.trim(), find, prompt };
}
