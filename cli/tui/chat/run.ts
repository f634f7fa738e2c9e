import { currentCaller } from '../../../shared/client/caller.ts';
import { deferred } from '../../../shared/domain/async.ts';
import { homeOf } from '../../../shared/node/home.ts';
import type { RunOptions } from '../../../shared/protocol/api.ts';
import { loadMeasure } from '../../../shared/view/columns.ts';
import { FRAME_MS } from '../../../shared/view/status.ts';
import { dim, strong } from '../../../shared/view/text.ts';
import { openStore } from '../../daemon.ts';
import { print } from '../../terminal/output.ts';
import { Screen } from '../../terminal/screen.ts';
import { createEditor } from '../editor.ts';
import { takeTerminal } from '../terminal.ts';
import { updateRequestMenu } from './requests.ts';
import { type Chat, printFinished } from './chat.ts';
import { footerOf } from './footer.ts';
import { readHistory } from './input-history.ts';
import { handleKey } from './input.ts';
import { MentionMenu } from './mention-menu.ts';
import { createScrollback } from './scrollback.ts';
import { cwdOf, isBusy, openSession, type Session } from './session.ts';
import { loadMembers, loadTasks } from './tasks.ts';

/** Events come by the thousand, and are drawn together. */
const EVENT_FRAME_MS = 40;
/** How much of an earlier conversation is shown at first. Ctrl-O shows all. */
const ENTRIES_SHOWN = 200;

export async function runChat(id: string | undefined, options: RunOptions): Promise<void> {
  const caller = currentCaller();
  const [store, measure] = await Promise.all([openStore(process.env), loadMeasure()]);
  try {
    const session = await openSession(store, caller, id, options);
    await Promise.all([loadTasks(session), loadMembers(session)]);
    await runUntilLeft(session, new Screen('inline', measure));
    if (session.id === null) return;
    print('');
    print(dim(`${isBusy(session) ? 'It is still running. ' : ''}To come back: agentd chat ${session.id}`));
  } finally {
    store.close();
  }
}

/** Holds the terminal until the person leaves. */
async function runUntilLeft(session: Session, screen: Screen): Promise<void> {
  const { store, conversation } = session;
  const home = homeOf(process.env);
  const left = deferred<void>();
  const skipped = Math.max(0, conversation.entries.length - ENTRIES_SHOWN);
  const editor = createEditor(readHistory(home));
  const chat: Chat = {
    home,
    session,
    screen,
    scrollback: createScrollback(conversation, skipped),
    editor,
    mentions: new MentionMenu(editor, () => chat.redraw()),
    menu: null,
    asking: null,
    suggestion: 0,
    hint: '',
    isCompacting: false,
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
    if (store.isConnected && !wasConnected) void loadMembers(session);
    wasConnected = store.isConnected;
    chat.redraw();
  });
  const ticker = setInterval(() => (isBusy(session) || chat.isCompacting) && chat.redraw(), FRAME_MS);
  screen.print([[strong('agentd'), dim(` in ${cwdOf(session)}`)]]);
  if (skipped) screen.print([dim(`${skipped} earlier entries are left out. Ctrl-O shows them.`)]);
  terminal.draw();

  await left.promise;
  // What has been entered is still delivered.
  await chat.queue;
  clearInterval(ticker);
  chat.mentions.close();
  printFinished(chat);
  terminal.release();
}
