import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { escaped, fenced, rewritten } from '../../cli/export/safe-markdown.ts';
import { createLane, extendLane } from '../../shared/view/timeline.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, calls, report } from '../support/model-server.ts';
import { delegate } from '../support/world.ts';

const MARKUP =
  '<script>alert(1)</script>\n\n<img src=x onerror=alert(1)> ![p](http://other.example/p.png) [j](javascript:alert(1))\n\n# Forged\n\n\u001b]0;title\u0007\u009b\n````\n<b>unclosed';

const NESTED_LINK = '[[a](javascript:a)\\[a](http://a.example)';

function tokensIn(text) {
  const found = [];
  void marked.walkTokens(marked.lexer(text), (token) => void found.push(token));
  return found;
}
const isLive = ({ type, href }) =>
  ['html', 'image'].includes(type) || (type === 'link' && href.startsWith('javascript'));

test('a run is exported with its children and its swarm, and text stays text', async () => {
  const steps = [
    calls(delegate('child', { subagent_type: 'coder' }), ['Read', { path: 'markup.md' }]),
    call('AgentSwarm', { description: 'both', prompt_template: '<<member>> {{item}}', items: ['one', '<i>two|'] }),
    MARKUP,
  ];
  const world = await createConnectedWorld(({ name, step }) => {
    if (name === 'root') return steps[step];
    if (name === 'child' && step === 0)
      return call('Edit', { path: 'notes.txt', old_string: 'three', new_string: 'four' });
    return report(`**${name} is done**`);
  });
  world.write('markup.md', MARKUP);
  const { id, status } = await world.finish('<<root>> </title><b>', { isolation: 'thread' });
  expect(status).toBe('completed');
  const { records, swarms } = await world.request('list', { all: true });
  const members = records.filter(({ swarmId }) => swarmId).toSorted((a, b) => a.index - b.index);
  const ids = [id, (await world.child('child')).id, swarms[0].id, ...members.map((member) => member.id)];

  const { stdout: text } = await world.cli('export', id.slice(0, 6));
  const tokens = tokensIn(text);
  expect(tokens.filter(({ depth }) => depth === 2).map((heading) => heading.text)).toEqual(ids);
  expect(tokens.filter(({ depth }) => depth === 1)).toHaveLength(1);
  expect(tokens.filter(isLive)).toEqual([]);
  expect(tokens.find(({ lang }) => lang === 'diff').text).toContain('-three\n+four');
  expect(text).toContain('**child is done**');
  expect(text).toContain('<img src=x');

  expect((await world.cli('export', id, '-o', 'run.html')).stdout).toBe('');
  const html = world.read('run.html');
  expect([...html.matchAll(/<h2 id="(\w+)"/g)].map((match) => match[1])).toEqual(ids);
  expect(html).not.toMatch(/<(?:script|img|link|i>)|href="javascript|<b>unclosed|url\(|@import/);
  expect(html.match(/<\/title>/g)).toHaveLength(1);
  expect(html).toContain('&lt;script>alert(1)');
  expect(html).toContain('<strong>child is done</strong>');
  expect(html).toContain('<div class="added" data-line="3">+four</div>');
  expect(text + html).not.toMatch(/[^\P{Cc}\n\t]/u);

  expect(await world.cli('export', 'affffffff', '-o', 'run.html')).toMatchObject({ exitCode: 2 });
  expect(world.read('run.html')).toBe(html);
  expect((await world.cli('export', id, '-o', 'missing/run.md')).stderr).toContain('Cannot write missing/run.md');

  appendFileSync(join(members[0].dir, 'wire.jsonl'), 'damaged\n');
  await expect(world.request('log', { id: members[0].id })).rejects.toMatchObject({ code: 'damaged' });
  const { stdout: rest, exitCode } = await world.cli('export', swarms[0].id);
  expect(exitCode).toBe(0);
  expect(rest).toMatch(new RegExp(`cannot be read.*## ${members[1].id}.*member is done`, 's'));

  const lane = createLane();
  for (const event of (await world.request('log', { id })).events) extendLane(lane, event);
  expect(lane.intervals.map(({ phase }) => phase).join(' ')).toMatch(
    /^queued model tool (waiting )?model waiting model waiting$/,
  );
  expect(lane.intervals.slice(1).map(({ from }) => from)).toEqual(lane.intervals.slice(0, -1).map(({ to }) => to));
  expect(lane.intervals.at(-1).to).not.toBeNull();
});

test('no text can leave its block in Markdown', () => {
  const pieces = [
    '`',
    '```',
    '~~~',
    '\n',
    '\n\n',
    '\r',
    '\u2028',
    ' ',
    '    ',
    '\t',
    '> ',
    '- ',
    '1. ',
    '- [ ] ',
    '# ',
    '===',
    '---',
    '*',
    '**',
    '\\',
    '|',
    '\n|a|b|\n|-|-|\n',
    '!',
    '[',
    ']',
    '(',
    ')',
    '[a](http://a.example)',
    '![a](http://a.example)',
    '[a](javascript:a)',
    '[a]: javascript:a',
    '<b>',
    '<!--',
    '&',
    'word',
  ];
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 14, size: 'max' }).map((parts) => parts.join(''));
  fc.assert(
    fc.property(texts, fc.constantFrom(rewritten, fenced, escaped), (text, write) => {
      const tokens = tokensIn(`${write(text)}\n\n## next\n`);
      expect(tokens.filter(isLive)).toEqual([]);
      expect(tokens.filter(({ type }) => type === 'heading').map((heading) => heading.text)).toEqual(['next']);
    }),
    { seed: 6, numRuns: 1500, examples: [[NESTED_LINK, rewritten]] },
  );
});

test('Markdown that would be slow to read is kept as it is', () => {
  for (const text of [
    '*a '.repeat(20_000),
    `${'*a '.repeat(1900)}\n\n`.repeat(17),
    `${'>'.repeat(20_000)} a`,
    `${'- '.repeat(20_000)}a`,
  ]) {
    expect(rewritten(text)).toBe(fenced(text));
  }
});
