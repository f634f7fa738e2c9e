import { currentCaller } from '../../../shared/client/caller.ts';
import { deferred } from '../../../shared/domain/async.ts';
import { homeOf } from '../../../shared/node/home.ts';
import type { RunOptions } from '../../../shared/protocol/api.ts';
import { loadMeasure } from '../../../shared/view/columns.ts';
import { FRAME_MS } from '../../../shared/view/status.ts';
import { openStore } from '../../daemon.ts';
import { print } from '../../terminal/output.ts';
import { Screen } from '../../terminal/screen.ts';
import { createEditor } from '../editor.ts';
import { takeTerminal } from '../terminal.ts';
import { updateRequestMenu } from './requests.ts';
import { type Chat, enqueue, printFinished, send } from './chat.ts';
import { isCommand, runCommand } from './commands.ts';
import { footerOf } from './footer.ts';
import { readHistory, remember } from './input-history.ts';
import { handleKey } from './input.ts';
import { MentionMenu } from './mention-menu.ts';
import { createScrollback } from './scrollback.ts';
import { isBusy, openSession, type Session } from './session.ts';
import { introduce, latestIn, partingLines, pickSession } from './sessions.ts';
import { loadMembers, loadTasks } from './tasks.ts';

/** Events come by the thousand, and are drawn together. */
const EVENT_FRAME_MS = 40;

export interface Opening {
  id?: string;
  /** In place of an id: this folder's latest session, or one that the person picks. */
  find?: 'latest' | 'pick';
  /** The first message. */
  prompt?: string;
}

export async function runChat(opening: Opening, options: RunOptions): Promise<void> {
  const caller = currentCaller();
  const [store, measure] = await Promise.all([openStore(process.env), loadMeasure()]);
  try {
    const id = opening.find === 'latest' ? await latestIn(store, options.cwd ?? caller.cwd) : opening.id;
    const session = await openSession(store, caller, id, options);
    await Promise.all([loadTasks(session), loadMembers(session)]);
    const parting = partingLines(await runUntilLeft(session, new Screen('inline', measure), opening));
    if (parting.length > 0) for (const line of ['', ...parting]) print(line);
  } finally {
    store.close();
  }
}

/** Holds the terminal until the person leaves, and gives the session that they were last in. */
async function runUntilLeft(session: Session, screen: Screen, { find, prompt }: Opening): Promise<Session> {
  const { store, conversation } = session;
  const home = homeOf(process.env);
  const left = deferred<void>();
  const editor = createEditor(readHistory(home));
  const chat: Chat = {
    home,
    flags: session.options,
    session,
    screen,
    scrollback: createScrollback(conversation),
    editor,
    mentions: new MentionMenu(editor, () => chat.redraw()),
    menu: null,
    asking: null,
    suggestion: 0,
    hint: '',
    isCompacting: false,
    shell: null,
    queue: Promise.resolve(),
    redraw: () => terminal.drawSoon(),
    lendTerminal: (use) => terminal.lend(use),
    leave: () => left.resolve(),
  };

  const terminal = takeTerminal(screen, {
    frameMs: EVENT_FRAME_MS,
    frame() {
      printFinished(chat);
      updateRequestMenu(chat);
      return footerOf(chat, Date.now());
    },
    onKey(key) {
      handleKey(chat, key);
      chat.redraw();
    },
    onHangUp: left.resolve,
  });

  let wasConnected = true;
  store.subscribe(() => {
    if (store.isConnected && !wasConnected) void loadMembers(chat.session);
    wasConnected = store.isConnected;
    chat.redraw();
  });
  const ticker = setInterval(
    () => (isBusy(chat.session) || chat.isCompacting || chat.shell) && chat.redraw(),
    FRAME_MS,
  );
  introduce(chat);
  terminal.draw();
  if (find === 'pick') enqueue(chat, () => pickSession(chat, ''));
  if (prompt) {
    remember(home, editor.history, prompt);
    enqueue(chat, () => (isCommand(prompt) ? runCommand : send)(chat, prompt), prompt);
  }

  await left.promise;
  // What has been entered is still delivered.
  await chat.queue;
  chat.shell?.interrupt();
  await chat.shell?.done;
  clearInterval(ticker);
  chat.mentions.close();
  printFinished(chat);
  terminal.release();
  return chat.session;
}
