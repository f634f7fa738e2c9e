import { deferred } from '../../../shared/domain/async.ts';
import { loadMeasure } from '../../../shared/view/columns.ts';
import { toned } from '../../../shared/view/text.ts';
import { openStore } from '../../daemon.ts';
import { exitCodeOfSignal } from '../../exit-codes.ts';
import { callAttentionTo } from '../../terminal/attention.ts';
import { type Frame, Screen } from '../../terminal/screen.ts';
import type { Key } from '../keys.ts';
import { takeTerminal } from '../terminal.ts';
import { createFooter, nameOf } from './footer.ts';
import type { App, Page } from './page.ts';
import { helpPage } from './text-pages.ts';
import { treePage } from './tree-page.ts';

const FRAME_MS = 200;
const CLOCK_MS = 1000;

/** Runs until the user quits, and gives the exit code. */
export default async function top(flags: { all?: boolean }): Promise<number> {
  const [store, measure] = await Promise.all([openStore(process.env), loadMeasure()]);
  const ended = deferred<number>();
  const screen = new Screen('full', measure);
  const redraw = (): void => terminal.drawSoon();
  const footer = createFooter(measure, redraw);
  const opened: Page[] = [];
  const app: App = {
    store,
    measure,
    redraw,
    open: (page) => opened.push(page),
    back: () => opened.pop()?.close?.(),
    ...footer.controls,
  };
  const onHangUp = () => ended.resolve(exitCodeOfSignal('SIGHUP'));
  const terminal = takeTerminal(screen, { frameMs: FRAME_MS, frame, onKey, onHangUp });
  const tree = treePage(app, flags);
  const help = helpPage(app);

  function frame(): Frame {
    const [{ width, height }, page, now] = [screen, opened.at(-1) ?? tree, Date.now()];
    const lines = page.draw({ width, height: height - 1 }, now);
    callAttentionTo([...store.agents.values()].find(({ requests }) => requests.length > 0)?.requests[0]);
    if (store.outage) lines[0] = toned('bad', store.outage);
    const { line, column } = footer.draw(page, width, now);
    return {
      rows: [...Array.from({ length: height - 1 }, (_, row) => lines[row] ?? ''), line],
      cursor: column === undefined ? undefined : { row: height - 1, column },
      highlight: page.highlight?.(),
    };
  }

  /** Draws after every key, since the next one acts on what is on the screen. */
  function onKey(key: Key): void {
    const name = nameOf(key);
    const page = opened.at(-1);
    if (name === 'ctrl-c') return ended.resolve(0);
    if (footer.take(key)) return terminal.draw();
    if (page && (name === 'q' || name === 'escape')) app.back();
    else if (name === 'q') return ended.resolve(0);
    else if (name === '?' && page !== help) app.open(help);
    else (page ?? tree).press(name);
    terminal.draw();
  }

  store.subscribe(redraw);
  setInterval(redraw, CLOCK_MS).unref();
  // The snapshots come before this answer, so the first frame is whole.
  void store.request('status', {}).then(terminal.draw, terminal.draw);

  const code = await ended.promise;
  terminal.release();
  store.close();
  return code;
}
