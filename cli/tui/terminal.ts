import { exitCodeOfSignal, onSignals } from '../exit-codes.ts';
import type { Frame, Screen } from '../terminal/screen.ts';
import { type Key, keyReader } from './keys.ts';

interface View {
  /** However many events come, they cause at most one frame in this time. */
  frameMs: number;
  frame(): Frame;
  onKey(key: Key): void;
  /** The terminal has gone. */
  onHangUp(): void;
}

/** Runs a view on the terminal until `release`. Ctrl-Z, Ctrl-L, resizing and signals work alike in every view. */
export function takeTerminal(screen: Screen, view: View) {
  let due: NodeJS.Timeout | undefined;
  let isLent = false;

  function draw(): void {
    clearTimeout(due);
    due = undefined;
    if (!isLent) screen.draw(view.frame());
  }

  function drawAll(): void {
    screen.invalidate();
    draw();
  }

  const read = keyReader((key) => {
    // What came in one read with the key that lent it.
    if (isLent) return;
    if (key.name !== 'ctrl-z' && key.name !== 'ctrl-l') return view.onKey(key);
    screen.close();
    // The whole job stops, as it would outside raw mode. This goes on when the shell brings it back.
    if (key.name === 'ctrl-z') process.kill(0, 'SIGTSTP');
    screen.open();
    if (key.name === 'ctrl-l') drawAll();
    else draw();
  });

  // Signals and crashes pass through here too.
  process.on('exit', () => screen.close());
  const exit = (signal: NodeJS.Signals) => process.exit(exitCodeOfSignal(signal));
  onSignals(['SIGTERM', 'SIGHUP'], exit);
  // The keys that send these are meant for the program that has the terminal.
  onSignals(['SIGINT', 'SIGQUIT'], (signal) => isLent || exit(signal));
  process.stdout.on('resize', drawAll);
  screen.open();
  for (const event of ['end', 'error']) process.stdin.on(event, () => view.onHangUp());
  process.stdin.setEncoding('utf8').on('data', (input: string) => {
    read(input);
    // Typing is shown at once.
    if (due) draw();
  });
  // A prompt that came before the view leaves it paused.
  process.stdin.resume();

  return {
    draw,
    drawSoon: (): void => void (due ??= setTimeout(draw, view.frameMs).unref()),
    /** Leaves the terminal to another program for as long as `use` takes. */
    async lend(use: () => Promise<void>): Promise<void> {
      screen.close();
      process.stdin.pause();
      isLent = true;
      try {
        await use();
      } finally {
        isLent = false;
        screen.open();
        process.stdin.resume();
        draw();
      }
    },
    release(): void {
      screen.close();
      process.stdin.destroy();
    },
  };
}
