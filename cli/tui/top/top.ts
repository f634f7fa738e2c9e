import { constants } from 'node:os';
import { deferred } from '../../../shared/domain/deferred.ts';
import { loadMeasure } from '../../../shared/view/columns.ts';
import { toned } from '../../../shared/view/text.ts';
import { openStore } from '../../daemon.ts';
import { type Key, keyReader } from '../keys.ts';
import { createFooter, nameOf } from './footer.ts';
import type { Desk, Page } from './page.ts';
import { Screen } from './screen.ts';
import { helpPage } from './text-pages.ts';
import { treePage } from './tree-page.ts';

/** However many events come, there is at most one frame in this time. A key is answered at once. */
const FRAME_MS = 200;
const CLOCK_MS = 1000;
const ENDING_SIGNALS = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM'] as const;

/** Runs until the user quits, and gives the exit code. */
export default async function top(flags: { all?: boolean }): Promise<number> {
  const [store, measure] = await Promise.all([openStore(process.env), loadMeasure()]);
  const ended = deferred<number>();
  const screen = new Screen(measure);
  const footer = createFooter(measure, redraw);
  const opened: Page[] = [];
  let frame: NodeJS.Timeout | undefined;
  const desk: Desk = {
    store,
    measure,
    redraw,
    open: (page) => opened.push(page),
    back: () => opened.pop()?.close?.(),
    ...footer.controls,
  };
  const tree = treePage(desk, flags);
  const help = helpPage(desk);

  function redraw(): void {
    frame ??= setTimeout(draw, FRAME_MS).unref();
  }

  function draw(): void {
    clearTimeout(frame);
    frame = undefined;
    const [{ width, height }, page, now] = [screen.size, opened.at(-1) ?? tree, Date.now()];
    const lines = page.draw({ width, height: height - 1 }, now);
    if (store.outage) lines[0] = toned('bad', store.outage);
    const { line, column } = footer.draw(page, width, now);
    screen.draw(
      [...Array.from({ length: height - 1 }, (_, row) => lines[row] ?? ''), line],
      page.highlight?.(),
      column,
    );
  }

  function takeAgain(): void {
    screen.leave();
    screen.enter();
    draw();
  }

  function hear(key: Key): void {
    const name = nameOf(key);
    const page = opened.at(-1);
    if (name === 'ctrl-c') return ended.resolve(0);
    if (name === 'ctrl-l') return takeAgain();
    if (name === 'ctrl-z') {
      screen.leave();
      process.kill(process.pid, 'SIGTSTP');
      return takeAgain();
    }
    if (footer.take(key)) return draw();
    if (page && (name === 'q' || name === 'escape')) desk.back();
    else if (name === 'q') return ended.resolve(0);
    else if (name === '?' && page !== help) desk.open(help);
    else (page ?? tree).press(name);
    draw();
  }

  for (const signal of ENDING_SIGNALS) process.on(signal, () => ended.resolve(128 + constants.signals[signal]));
  for (const event of ['end', 'error']) process.stdin.on(event, () => ended.resolve(128 + constants.signals.SIGHUP));
  process.stdout.on('resize', draw);
  store.subscribe(redraw);
  setInterval(redraw, CLOCK_MS).unref();
  screen.enter();
  process.stdin.setEncoding('utf8').on('data', keyReader(hear));
  // The snapshots come before this answer, so the first frame is whole.
  void store.request('status', {}).then(draw, draw);

  const code = await ended.promise;
  screen.leave();
  process.stdin.pause();
  store.close();
  return code;
}
