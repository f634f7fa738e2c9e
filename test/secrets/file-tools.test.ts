import { expect, test } from 'vitest';
import { Secrets } from '../../daemon/machine/secrets/secrets.ts';
import { toolbox } from '../tools/toolbox.ts';
import { GITHUB, KEY_LINES, MASK, PASSWORD, plain, PRIVATE_KEY } from './made-up.ts';

const ENV = `PORT=3000\nAPI_TOKEN=${PASSWORD}\nDB_PASSWORD=postgres\n`;

function masked(files) {
  const tools = toolbox({ '.env': ENV, ...files });
  const secrets = new Secrets({}, {}, tools.cwd);
  secrets.look({ checkouts: [], cwd: tools.cwd, named: ['.env'] });
  const run = (name, args, more) => tools.run(name, args, { masking: secrets.masking, ...more });
  return { ...tools, run, mask: secrets.masker.mask };
}

const patch = (...lines) => ({ input: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n') });

test('each tool that edits keeps the real values behind the masks that it is sent', async () => {
  const calls = (seen, line = seen.split('\n')[1]) => [
    ['Write', { path: '.env', content: seen.replace('3000', '1') }],
    ['Edit', { path: '.env', old_string: `3000\n${line}`, new_string: `1\n${line}` }],
    ['Edit', { path: '.env', old_string: '3000', new_string: '1' }],
    ['apply_patch', patch('*** Update File: .env', '-PORT=3000', '+PORT=1', ` ${line}`)],
    [
      'apply_patch',
      patch('*** Delete File: .env', '*** Add File: .env', seen.replace('3000', '1').trim().replace(/^/gm, '+')),
    ],
  ];
  for (const index of calls('').keys()) {
    const tools = masked();
    const { diff, content } = await tools.run(...calls(tools.mask(ENV))[index]);
    expect([tools.read('.env'), plain(diff ?? content)]).toEqual([
      ENV.replace('3000', '1'),
      expect.stringContaining(' API_TOKEN=#\n DB_PASSWORD=#'),
    ]);
  }
});

test('an edit matches neither inside a secret, nor fails on a token that the model wrote out', async () => {
  const tools = masked({ '.env': `${ENV}KIND=Password\n`, 'a.test.js': `const token = '${GITHUB}';\n` });
  await tools.run('Edit', { path: '.env', old_string: 'Password', new_string: 'Other', replace_all: true });
  await tools.run('Edit', { path: 'a.test.js', old_string: `token = '${GITHUB}'`, new_string: `fake = '${GITHUB}'` });
  const seen = tools.mask(`fake = '${GITHUB}'`);
  await tools.run('Edit', { path: 'a.test.js', old_string: seen, new_string: seen.replace('fake', 'sample') });
  expect([tools.read('.env'), tools.read('a.test.js')]).toEqual([
    `${ENV}KIND=Other\n`,
    `const sample = '${GITHUB}';\n`,
  ]);
});

test('a mask becomes the real value nowhere else, and is not written as it is', async () => {
  const tools = masked({ 'a.txt': 'one\n' });
  const [token, word] = tools.mask(ENV).match(MASK);
  const calls = [
    ['Write', { path: 'b.txt', content: token }],
    ['Write', { path: '.env', content: `COPY=${token}\n`, mode: 'append' }],
    ['Write', { path: '.env', content: `API_TOKEN=[masked:00000000]\n` }],
    ['Write', { path: '.env', content: `API_TOKEN=${token.slice(0, -3)}]\n` }],
    ['Edit', { path: 'a.txt', old_string: 'one', new_string: token }],
    ['Edit', { path: '.env', old_string: 'API_TOKEN', new_string: 'VITE_TITLE' }],
    ['Edit', { path: '.env', old_string: word, new_string: ` ${word}` }],
    ['Edit', { path: '.env', old_string: 'N=[masked', new_string: 'N=' }],
    ['apply_patch', patch('*** Add File: b.txt', `+${token}`)],
  ];
  for (const call of calls) expect((await tools.run(...call)).content).toContain('was not changed');
  expect([tools.read('.env'), tools.read('a.txt')]).toEqual([ENV, 'one\n']);
});

test("a notebook's cell keeps its secret, and gives it to no other cell", async () => {
  const cell = (id, source) => ({ id, cell_type: 'code', source, metadata: {}, outputs: [] });
  const cells = [cell('a', [`key = "${PASSWORD}"`]), cell('b', ['run()'])];
  const tools = masked({ 'n.ipynb': JSON.stringify({ cells, nbformat: 4, nbformat_minor: 5 }) });
  const [mask] = (await tools.run('Read', { path: 'n.ipynb' })).content.match(MASK);
  const edit = (id) => tools.run('NotebookEdit', { path: 'n.ipynb', cell_id: id, new_source: `token = "${mask}"` });
  expect([(await edit('a')).isError, (await edit('b')).isError]).toEqual([undefined, true]);
  expect(JSON.parse(tools.read('n.ipynb')).cells.map(({ source }) => source)).toEqual([
    [`token = "${PASSWORD}"`],
    ['run()'],
  ]);
});

test('a secret is masked before any cut', async () => {
  const across = (cut) => `hit${' '.repeat(cut - 15)}${PASSWORD} and more\n`;
  const tools = masked({
    'read.txt': across(2000),
    'grep.txt': across(500),
    'edit.txt': across(300),
    'key.txt': PRIVATE_KEY,
  });
  const results = [
    await tools.run('Read', { path: 'read.txt' }),
    await tools.run('Grep', { pattern: 'hit' }),
    await tools.run('Edit', { path: 'edit.txt', old_string: `hit and more or less`, new_string: '' }),
    await tools.run('Read', { path: 'key.txt', line_offset: 3 }),
    await tools.run('Grep', { pattern: '.', path: 'key.txt' }),
    await tools.run(
      'Bash',
      { command: `for i in $(seq 900); do printf ${PASSWORD}; done; cat key.txt` },
      { maxChars: 1000 },
    ),
  ];
  for (const text of [...results.map(({ content }) => content), tools.output()]) {
    expect(text).toContain('[mask');
    for (const part of [PASSWORD.slice(0, 7), PASSWORD.slice(-7), ...KEY_LINES]) expect(text).not.toContain(part);
  }
});

test('the end of an output too long to be saved is masked', async () => {
  const { content } = await masked().run('Bash', { command: 'yes | head -c 20000000; cat .env' });
  expect(plain(content)).toMatch(/\ny\nPORT=3000\nAPI_TOKEN=#\nDB_PASSWORD=#\n$/);
});
