import { currentCaller } from '../../../shared/client/caller.ts';
import { deferred } from '../../../shared/domain/deferred.ts';
import { homeOf } from '../../../shared/node/home.ts';
import type { RunOptions } from '../../../shared/protocol/api.ts';
import { loadMeasure } from '../../../shared/view/columns.ts';
import { FRAME_MS } from '../../../shared/view/status.ts';
import { dim, strong } from '../../../shared/view/text.ts';
import { exitCodeOfSignal, onSignals } from '../../attach/signals.ts';
import { openStore } from '../../daemon.ts';
import { print } from '../../terminal/output.ts';
import { createEditor } from '../editor.ts';
import { keyReader } from '../keys.ts';
import { updateAsking } from './asking.ts';
import { type Chat, settle } from './chat.ts';
import { footerOf } from './footer.ts';
import { readHistory } from './history.ts';
import { handleKey } from './input.ts';
import { Screen } from './screen.ts';
import { createScrollback } from './scrollback.ts';
import { isBusy, openSession, recordOf, type Session } from './session.ts';
import { loadMembers, loadTasks } from './tasks.ts';

/** Events come by the thousand, and are drawn together. */
const EVENT_FRAME_MS = 40;
/** Of an earlier conversation. Ctrl-O shows all. */
const ENTRIES_SHOWN = 200;

export async function runChat(id: string | undefined, options: RunOptions): Promise<void> {
  const caller = currentCaller();
  const [store, measure] = await Promise.all([openStore(process.env), loadMeasure()]);
  try {
    const session = await openSession(store, caller, id, options);
    await Promise.all([loadTasks(session), loadMembers(session)]);
    await converse(session, new Screen(measure));
    if (session.id === null) return;
    print('');
    print(dim(`${isBusy(session) ? 'It is still running. ' : ''}To come back: agentd chat ${session.id}`));
  } finally {
    store.close();
  }
}

/** Holds the terminal until the person leaves. */
async function converse(session: Session, screen: Screen): Promise<void> {
  const { store, conversation } = session;
  const home = homeOf(process.env);
  const left = deferred<void>();
  const skipped = Math.max(0, conversation.entries.length - ENTRIES_SHOWN);
  let due: NodeJS.Timeout | undefined;
  const chat: Chat = {
    home,
    session,
    screen,
    scrollback: createScrollback(conversation, skipped),
    editor: createEditor(readHistory(home)),
    menu: null,
    asking: null,
    suggestion: 0,
    hint: '',
    isCompacting: false,
    queue: Promise.resolve(),
    redraw: () => void (due ??= setTimeout(draw, EVENT_FRAME_MS)),
    leave: () => left.resolve(),
  };

  function draw(): void {
    clearTimeout(due);
    due = undefined;
    settle(chat);
    updateAsking(chat);
    screen.draw(footerOf(chat, Date.now()));
  }

  function onResize(): void {
    screen.invalidate();
    draw();
  }

  const read = keyReader((key) => {
    if (key.name === 'ctrl-z') suspend(screen);
    else handleKey(chat, key);
    chat.redraw();
  });
  function onInput(input: string): void {
    read(input);
    draw();
  }

  let wasConnected = true;
  store.subscribe(() => {
    if (store.isConnected && !wasConnected) void loadMembers(session);
    wasConnected = store.isConnected;
    chat.redraw();
  });
  const ticker = setInterval(() => (isBusy(session) || chat.isCompacting) && chat.redraw(), FRAME_MS);
  // A crash passes through here too.
  process.on('exit', () => screen.close());
  onSignals(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'], (signal) => process.exit(exitCodeOfSignal(signal)));
  process.stdout.on('resize', onResize);
  screen.open();
  process.stdin
    .setEncoding('utf8')
    .on('data', onInput)
    .on('end', left.resolve)
    .on('error', () => left.resolve());
  screen.print([[strong('agentd'), dim(` in ${recordOf(session)?.cwd ?? session.options.cwd ?? session.caller.cwd}`)]]);
  if (skipped) screen.print([dim(`${skipped} earlier entries are left out. Ctrl-O shows them.`)]);
  draw();

  await left.promise;
  // What has been entered is still delivered.
  await chat.queue;
  clearInterval(ticker);
  settle(chat);
  screen.close();
  process.stdin.destroy();
}

/** Goes on when the shell brings the job back. */
function suspend(screen: Screen): void {
  screen.close();
  process.kill(0, 'SIGTSTP');
  screen.open();
}
