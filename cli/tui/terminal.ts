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

  function draw(): void {
    clearTimeout(due);
    due = undefined;
    screen.draw(view.frame());
  }

  function drawAll(): void {
    screen.invalidate();
    draw();
  }

  const read = keyReader((key) => {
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
  onSignals(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'], (signal) => process.exit(exitCodeOfSignal(signal)));
  process.stdout.on('resize', drawAll);
  screen.open();
  for (const event of ['end', 'error']) process.stdin.on(event, () => view.onHangUp());
  process.stdin.setEncoding('utf8').on('data', (input: string) => {
    read(input);
    // Typing is shown at once.
    if (due) draw();
  });

  return {
    draw,
    drawSoon: (): void => void (due ??= setTimeout(draw, view.frameMs).unref()),
    release(): void {
      screen.close();
      process.stdin.destroy();
    },
  };
}
