// Draws the README's first picture: real commands in a real terminal, on the demo's shop and its scripted model.
// Usage: npm run build && npx tsx scripts/terminal-picture.ts. It needs tmux, and bubblewrap for the default mode.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAnsiSequenceParser, type ParseToken } from 'ansi-sequence-parser';
import { execa } from 'execa';
import { h } from 'preact';
import { render } from 'preact-render-to-string';
import { CHECK, createShop, ITEMS, shopReply, TEMPLATE } from '../cli/demo/shop.ts';
import { ENTRIES, packagePath } from '../shared/node/package.ts';
import { withScriptedHome } from './scripted-home.ts';

const COLUMNS = 104;
const [CELL_WIDTH, ROW_HEIGHT, MARGIN] = [8.4, 19, 18];
const COLOURS: Record<string, string> = { red: '#ff7b72', green: '#7ee787', yellow: '#e3b341', cyan: '#79c0ff' };

await withScriptedHome(
  (conversation) => shopReply(conversation) ?? { text: 'Done.' },
  async ({ root, cwd, env, agentd }) => {
    await createShop({ cwd, env });
    writeFileSync(join(root, '.gitconfig'), '[user]\nname = agentd\nemail = agentd@localhost\n');
    writeFileSync(join(cwd, '.git/info/exclude'), 'fruit.txt\n');
    writeFileSync(join(cwd, 'fruit.txt'), `${ITEMS.join('\n')}\n`);
    const command = `'${process.execPath}' '${packagePath(ENTRIES.cli[1])}'`;
    writeFileSync(join(root, 'bashrc'), `PS1='\\[\\e[36m\\]$ \\[\\e[0m\\]'\nagentd() { ${command} "$@"; }\n`);

    const options = { cwd, env: { ...env, LANG: 'C.UTF-8' }, extendEnv: false };
    const tmux = async (...args: string[]) =>
      (await execa('tmux', ['-f', '/dev/null', '-S', join(root, 'tmux'), ...args], options)).stdout.trimEnd();
    const prompts = async () => (await tmux('capture-pane', '-p')).match(/^\$/gm)?.length ?? 0;
    async function type(line: string) {
      while (!(await prompts())) await sleep(100);
      const before = await prompts();
      await tmux('send-keys', '-l', `${line}\n`);
      while ((await prompts()) === before) await sleep(100);
    }

    await tmux('new-session', '-d', '-x', `${COLUMNS}`, '-y', '200', 'bash', '--rcfile', join(root, 'bashrc'));
    try {
      await type(`agentd swarm --worktree --verify '${CHECK}' --template '${TEMPLATE}' --items fruit.txt`);
      const swarm = (JSON.parse(await agentd('ps', '-a', '--json')) as { swarmId?: string }[])[0]?.swarmId;
      await type(`agentd merge ${swarm} --commit --verify '${CHECK}' --repair 1`);
      await type('git --no-pager log --oneline');
      writeFileSync(
        packagePath('docs/terminal.svg'),
        `${svgOf((await tmux('capture-pane', '-p', '-e')).split('\n').slice(0, -1))}\n`,
      );
    } finally {
      await tmux('kill-server');
    }
  },
);

function svgOf(rows: string[]): string {
  const [width, height] = [COLUMNS * CELL_WIDTH + 2 * MARGIN, rows.length * ROW_HEIGHT + 2 * MARGIN];
  // One for all rows, since tmux carries a colour over from the row before.
  const parser = createAnsiSequenceParser();
  const lines = rows.map((row, index) =>
    h(
      'text',
      { x: MARGIN, y: MARGIN + (index + 0.75) * ROW_HEIGHT, 'xml:space': 'preserve' },
      parser.parse(row).map(spanOf),
    ),
  );
  const font = { 'font-family': 'Menlo, Consolas, "DejaVu Sans Mono", monospace', 'font-size': 13.9, fill: '#e6edf3' };
  const frame = { xmlns: 'http://www.w3.org/2000/svg', viewBox: `0 0 ${width} ${height}`, width, ...font };
  return render(h('svg', frame, h('rect', { width, height, rx: 8, fill: '#0d1117' }), lines));
}

function spanOf({ value, foreground, decorations }: ParseToken) {
  const colour = foreground?.type === 'named' ? COLOURS[foreground.name] : undefined;
  const weight = decorations.has('bold') ? 'bold' : undefined;
  return h('tspan', { fill: decorations.has('dim') ? '#8b949e' : colour, 'font-weight': weight }, value);
}
