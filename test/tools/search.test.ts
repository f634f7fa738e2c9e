import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { toolbox } from './toolbox.ts';

const PROJECT = {
  '.git/config': 'needle',
  '.gitignore': 'built/\n*.gen.ts\n',
  '.hidden/h.ts': 'needle',
  'app/(auth)/[id]/page.tsx': '',
  'b.ts': 'one\nNeedle\nthree\nfour\nfive\nneedle\n',
  'built/out.ts': 'needle',
  'my docs/a copy.txt': '',
  'my docs/a,b': '',
  'src/a.gen.ts': 'needle',
  'src/a.ts': 'needle\r\n',
  'src/deep/c.py': '--flag needle',
};

test.each([
  [{ pattern: '*.ts' }, ['.hidden/h.ts', 'b.ts', 'src/a.ts']],
  [{ pattern: 'src/**' }, ['src/a.ts', 'src/deep/c.py']],
  [{ pattern: './src/*.ts' }, ['src/a.ts']],
  [{ pattern: '**/*.{py,tsx}' }, ['app/(auth)/[id]/page.tsx', 'src/deep/c.py']],
  [{ pattern: 'app/(auth)/[id]/*' }, ['app/(auth)/[id]/page.tsx']],
  [{ pattern: '*.py, *.{tsx,md}' }, ['app/(auth)/[id]/page.tsx', 'src/deep/c.py']],
  [{ pattern: 'src/**/*.py src/*.ts' }, ['src/a.ts', 'src/deep/c.py']],
  [{ pattern: '*.ts,!src/**' }, ['.hidden/h.ts', 'b.ts']],
  [{ pattern: '* copy.txt' }, ['my docs/a copy.txt']],
  [{ pattern: 'my docs/*' }, ['my docs/a copy.txt', 'my docs/a,b']],
  [{ pattern: 'a,b' }, ['my docs/a,b']],
  [{ pattern: 'deep/*', path: 'src' }, ['src/deep/c.py']],
  [{ pattern: '*', path: 'src' }, ['src/a.ts', 'src/deep/c.py']],
  [{ pattern: '*', path: 'built' }, ['built/out.ts']],
  [{ pattern: '**/config' }, [expect.stringMatching(/^No files/)]],
  [{ pattern: '*', path: 'absent' }, [expect.stringMatching(/no such file/)]],
])('Glob %j', async (args, rows) => {
  expect((await toolbox(PROJECT).text('Glob', args)).split('\n')).toEqual(rows);
});

test.each([
  [{}, ['.hidden/h.ts:1:needle', 'b.ts:6:needle', 'src/a.ts:1:needle', 'src/deep/c.py:1:--flag needle']],
  [{ glob: 'src/**', output_mode: 'files_with_matches' }, ['src/a.ts', 'src/deep/c.py']],
  [{ glob: '*.ts', '-i': true, output_mode: 'count' }, ['.hidden/h.ts:1', 'b.ts:2', 'src/a.ts:1']],
  [{ glob: '*.py,*.ts', path: 'src', output_mode: 'files_with_matches' }, ['src/a.ts', 'src/deep/c.py']],
  [{ glob: '!*.ts' }, ['src/deep/c.py:1:--flag needle']],
  [{ type: 'py', pattern: '--flag' }, ['src/deep/c.py:1:--flag needle']],
  [{ glob: 'b.*', '-i': true, '-A': 1 }, ['b.ts:2:Needle', 'b.ts:3-three', '--', 'b.ts:6:needle']],
  [{ path: 'b.ts', '-C': 1, '-A': 0 }, ['b.ts:5-five', 'b.ts:6:needle']],
  [{ path: 'src/a.ts', pattern: 'needle$' }, ['src/a.ts:1:needle']],
  [{ pattern: 'four.five', multiline: true }, ['b.ts:4:four', 'b.ts:5:five']],
  [{ pattern: 'four\\nfive', multiline: true }, ['b.ts:4:four', 'b.ts:5:five']],
  [{ pattern: '(?<=flag )needle' }, ['src/deep/c.py:1:--flag needle']],
  [{ offset: 1, head_limit: 1 }, ['b.ts:6:needle', expect.stringContaining('offset=2')]],
  [{ offset: 3, head_limit: 1 }, ['src/deep/c.py:1:--flag needle']],
  [{ pattern: 'absent' }, ['No matches.']],
])('Grep %j', async (args, rows) => {
  expect((await toolbox(PROJECT).text('Grep', { pattern: 'needle', ...args })).split('\n')).toEqual(rows);
});

test('ignore files hold outside a repository, but not from above one', async () => {
  const { text } = toolbox({ '.gitignore': '*.log', 'a.log': '', 'repo/.git/HEAD': '', 'repo/b.log': '' });
  expect(await text('Glob', { pattern: 'a.log' })).toMatch(/^No files/);
  expect(await text('Glob', { pattern: '*.log', path: 'repo' })).toBe('repo/b.log');
});

test('paths outside the working folder are absolute', async () => {
  const { text, at } = toolbox(PROJECT);
  expect(await text('Glob', { pattern: at('src/*.ts'), path: '../src' }, { cwd: at('app') })).toBe(at('src/a.ts'));
});

test('Grep reports a bad pattern or type, and never opens a pipe', async () => {
  const { run, text, at } = toolbox({ a: 'x' });
  execFileSync('mkfifo', [at('pipe')]);
  expect(await run('Grep', { pattern: 'a(' })).toEqual({ isError: true, content: expect.stringMatching(/unclosed/) });
  expect(await text('Grep', { pattern: 'x', type: 'nonsense' })).toMatch(/nonsense/);
  expect(await text('Grep', { pattern: 'x', path: 'pipe' })).toMatch(/is a pipe/);
  expect(await text('Grep', { pattern: 'x' })).toBe('a:1:x');
});

test('Grep bounds long lines and long results', async () => {
  const { text } = toolbox({ line: 'x'.repeat(5e6), lines: 'x\n'.repeat(1e6) });
  expect((await text('Grep', { pattern: 'x', path: 'line' })).length).toBeLessThan(600);
  const page = await text('Grep', { pattern: 'x', path: 'lines', head_limit: 0 }, { maxChars: 2000 });
  expect(page.length).toBeLessThanOrEqual(2000);
  expect(page).toContain(`offset=${page.split('\n').length - 1}.`);
});
