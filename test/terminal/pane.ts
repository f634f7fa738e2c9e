// A real terminal: one pane of a tmux server that is this test's alone.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { onTestFinished, vi } from 'vitest';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { BIN } from '../support/world.ts';

/** Runs `agentd ...args` in the world. When it ends, the pane says `exit CODE` and whether the terminal's settings were `restored`. */
export const openAgentd = (world, args, size = {}) =>
  openPane([process.execPath, BIN, ...args], { cwd: world.cwd, env: world.env, ...size });

export function openPane(command, { cwd, env, columns = 80, rows = 24 }) {
  const folder = scratchFolder();
  const tmux = (...args) =>
    execaSync('tmux', ['-u', '-S', join(folder, 'socket'), '-f', join(folder, 'conf'), ...args], {
      cwd,
      // The server must not count among a world's processes.
      env: { PATH: env.PATH, LANG: 'C.UTF-8', SHELL: '/bin/sh' },
      extendEnv: false,
    }).stdout;
  writeFile(join(folder, 'conf'), 'set -g status off\nset -g history-limit 10000\nset -s escape-time 0\n');
  const script =
    'before=$(stty -g); trap : INT; "$@"; code=$?; [ "$(stty -g)" = "$before" ] && state=restored; echo "exit $code $state"; exec cat';
  const variables = Object.entries(env).map((pair) => pair.join('='));
  const size = (width, height) => ['-x', `${width}`, '-y', `${height}`];
  tmux('new-session', '-d', ...size(columns, rows), 'sh', '-c', script, 'sh', 'env', ...variables, ...command);
  let isOpen = true;
  function close() {
    if (isOpen) tmux('kill-server');
    isOpen = false;
  }
  onTestFinished(close);

  const pane = {
    /** As when the window is closed. */
    close,
    /** Keys by tmux's names, such as `Enter`, `Escape`, `Up` and `C-c`. */
    press: (...keys) => tmux('send-keys', ...keys),
    type: (text) => tmux('send-keys', '-l', '--', text),
    paste(text) {
      writeFile(join(folder, 'paste'), text);
      tmux('load-buffer', join(folder, 'paste'), ';', 'paste-buffer', '-p');
    },
    resize: (width, height) => tmux('resize-window', ...size(width, height)),
    /** The screen as text; with `history` what scrolled off too, and with `colours` their escapes. */
    capture: ({ history = false, colours = false } = {}) =>
      tmux('capture-pane', '-p', ...(history ? ['-S', '-'] : []), ...(colours ? ['-e'] : [])),
    /** One of tmux's variables, such as `cursor_x`, `cursor_flag`, `alternate_on` or `pane_title`. */
    variable: (name) => tmux('display-message', '-p', `#{${name}}`),
    /** The command's process. */
    pid: (shell = pane.variable('pane_pid')) => Number(readFileSync(`/proc/${shell}/task/${shell}/children`, 'utf8')),
    /** Waits until the screen holds a text, matches a pattern or satisfies a function, and gives the screen. */
    waitFor: (wanted, options = {}) =>
      vi.waitFor(
        () => {
          const screen = pane.capture(options);
          const holds =
            typeof wanted === 'string' ? screen.includes(wanted) : (wanted.test?.(screen) ?? wanted(screen));
          if (!holds) throw new Error(`Waited for ${wanted} on this screen:\n${screen}`);
          return screen;
        },
        { timeout: 20_000, interval: 50 },
      ),
  };
  return pane;
}
