import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fromClaudesRule, rulesForEntry } from '../../daemon/config/claude-rules.ts';
import { hooksInJson } from '../../daemon/config/hook-files.ts';
import { parseRule } from '../../daemon/config/rule-syntax.ts';
import { fallsUnder } from '../../daemon/features/hooks/match.ts';
import { verdictOf } from '../../daemon/features/hooks/verdict.ts';
import { withArguments } from '../../daemon/features/tools/skill.ts';
import { pathPattern } from '../../daemon/policy/rules.ts';
import { FICKLE } from '../mcp-client/support.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call } from '../support/model-server.ts';
import { delegate, relay } from '../support/world.ts';

const on = (event, matcher, ...hooks) => ({ [event]: [{ matcher, hooks }] });
const refuse = (words, more) => ({ type: 'command', command: `echo ${words} >&2; exit 2`, ...more });
const markdown = (keys, body = 'Go.') =>
  `---\n${Object.entries(keys)
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
    .join('')}---\n${body}`;
const replacing = (updatedToolOutput) => JSON.stringify({ hookSpecificOutput: { updatedToolOutput } });
const bash = (command, more) => ['Bash', { command, ...more }];

/** `act` makes the calls one after another, and gives their results. */
async function createWorld() {
  let [wanted, results] = [[], []];
  const world = await createConnectedWorld((request) => {
    results = request.results.slice(request.results.length - (wanted.made ?? 0));
    const next = wanted[wanted.made++];
    return next ? call(...next) : 'Done.';
  });
  const caller = { cwd: world.cwd, env: world.env };
  async function act(calls, { resume, ...options } = {}) {
    wanted = Object.assign(calls, { made: 0 });
    const { id } = await (resume
      ? world.request('resume', { caller, id: resume, prompt: 'More.' })
      : world.start('Go', { onAsk: 'deny', ...options }));
    const record = await world.request('wait', { id });
    return { ...record, results, notes: record.notes.join('\n') };
  }
  const trust = async () =>
    world.request('trust', { caller, grant: (await world.request('trust', { caller })).digest });
  return { ...world, caller, act, trust };
}

const containing = (...texts) => texts.map((text) => expect.stringContaining(text));

test.each([
  [on('PreToolUse', '', { type: 'prompt', prompt: 'Safe?' }), 'its type is "prompt"'],
  [on('UserPromptSubmit', '', { type: 'http', url: 'http://127.0.0.1' }), 'its type is "http"'],
  [on('PreToolUse', '', refuse('x', { shell: 'powershell' })), 'its shell is "powershell"'],
  [on('PreToolUse', '', refuse('x', { unless: 'y' })), 'its key unless'],
  [on('PreToolUse', '', refuse('x', { if: 'Bash(a) || Bash(b)' })), 'several rules'],
  [on('PreToolUse', '', refuse('${user_config.word}')), 'belongs in "args"'],
  [on('PreToolUse', '', refuse('x', { args: 'y' })), 'args must be a list'],
  [on('preToolUse', '', refuse('x')), 'Write PreToolUse'],
])('a guard that cannot run as it is written is refused: %j', (hooks, words) => {
  expect(() => hooksInJson('file', { hooks }, [])).toThrow(words);
});

test('any other hook that cannot run is left out by name', () => {
  const warnings = [];
  const hooks = {
    ...on('Stop', '', { type: 'agent' }, refuse('x', { if: 'Bash' })),
    ...on('SessionStart', 'compact', refuse('x')),
    ...on('UserPromptSubmit', 'ignored', refuse('x', { statusMessage: 'Checking' })),
    FileChanged: [],
  };
  expect(hooksInJson('file', { hooks }, warnings)).toMatchObject([{ matcher: '', timeoutMs: 30_000 }]);
  expect(warnings).toEqual(containing('FileChanged', '"agent"', '"if"', '"compact"'));
});

test.each([
  ['Bash(git *)', 'FOO=bar git push', true],
  ['Bash(git push:*)', 'npm test && /usr/bin/git push', true],
  ['Bash(rm *)', 'echo $(rm -rf x)', true],
  ['Bash(rm *)', 'echo $(date) > file', false],
  ['Bash(rm *)', '$TOOL x', true],
  ['Bash(rm *)', 'echo "never closed', true],
  ['Bash(git push *)', 'git $WHAT', true],
  ['Bash(git push *)', "awk '{print $1}' *.txt", false],
  ['Edit(*.ts)', 'ls', false],
])('if %s, for %s: %s', async (rule, script, expected) => {
  const context = { run: { sources: { toolAliases: new Map() } } };
  expect(await fallsUnder(context, rule, { name: 'Bash', access: [{ kind: 'command', script }] })).toBe(expected);
});

test.each([
  ['WebFetch(domain:example.com.)', 'FetchURL(example.com)'],
  ['Read(//etc/passwd)', 'Read(/etc/passwd)'],
  ['Edit(/docs/**)', 'Edit(./docs/**)'],
  ['Task(general-purpose)', 'Agent(coder)'],
  ['Skill(kit:audit)', 'Skill(audit)'],
  ['Agent(model:opus)', undefined],
])('the rule %s is %s', (theirs, ours) => {
  expect(fromClaudesRule(theirs, '.')?.text).toBe(ours);
});

test.each([
  ['Read(secrets/**)', '/my-secret/app/lib/secrets/key', true],
  ['Read(/secrets/**)', '/my-secret/app/lib/secrets/key', false],
  ['Read(./.env)', '/my-secret/app/api/.env', true],
  ['Read(./.env)', '/my-secret/app/.env', true],
  ['Read(./.env)', '/my-secret/app/web/.env', false],
  ['Read(*.pem)', '/my-secret/app/web/a.pem', true],
  ['Read(*secret*)', '/my-secret/app/index.js', false],
  ['Read(~/notes/**)', '/user/notes/a', true],
])("in Claude Code's settings, for a run in api/, %s covers reading and writing %s: %s", (text, path, expected) => {
  const rules = rulesForEntry(text, 'deny', { base: '.', folders: ['.', './api'] }).map(parseRule);
  const covering = rules.filter(({ pattern }) =>
    pathPattern(pattern, { workspace: '/my-secret/app', userHome: '/user' }).test(path),
  );
  expect([...new Set(covering.map(({ tool }) => tool))]).toEqual(expected ? ['Read', 'Edit'] : []);
});

test.each([
  ['$0|$ARGUMENTS[1]|$2|$ARGUMENTS', `"a b" $0`, 'a b|$0|$2|"a b" $0'],
  ['$issue|$branch|$issues', '7', '7||$issues'],
  ['\\$1.00 \\\\$0 \\$HOME', 'a b', '$1.00 \\\\a \\$HOME'],
  ['None.', 'a', 'None.\n\nArguments: a'],
])("a skill's arguments: %s", (text, args, expected) => {
  expect(withArguments(text, args, ['issue', 'branch'])).toBe(expected);
});

test.each([
  ['new', 'new'],
  [{ stdout: 'new', stderr: 'too' }, 'new\ntoo'],
  [{ stdout: 'old', content: 'new' }, 'new'],
  [{ stdout: '', content: 'old' }, '[No output.]'],
  [{ stdout: 'old', content: 'old' }, undefined],
  [{ type: 'text', file: { content: 'new' } }, 'new'],
  [[{ type: 'text', text: 'new' }], 'new'],
  [{ rows: 0 }, '{"rows":0}'],
])('updatedToolOutput %j gives %j', (updated, expected) => {
  const ran = { code: 0, stdout: replacing(updated), stderr: '' };
  expect(verdictOf({ event: 'PostToolUse' }, ran, { tool_output: 'old' }, String).output).toBe(expected);
});

test("a plugin's hooks, server, skill and agent get the names and values that Claude Code gives them", async () => {
  const world = await createWorld();
  const log = {
    command: 'sh',
    args: ['-c', 'printf "%s\\n" "$@" >> "$CLAUDE_PLUGIN_DATA/log"', '-', '`x` ${user_config.team}'],
  };
  const hooks = {
    SessionStart: [{ hooks: [log, { command: 'echo export MODE=1 >> "$CLAUDE_ENV_FILE"' }] }],
    PreToolUse: [
      { matcher: 'mcp__plugin_kit_db__.*', hooks: [{ command: 'cat >&2; exit 2' }] },
      {
        matcher: '^(WebFetch|Bash)$',
        hooks: [
          { command: 'cat >&2; exit 2', if: 'Bash(git push *)' },
          refuse('Offline', { if: 'WebFetch(domain:localhost)' }),
        ],
      },
      { matcher: 'Write', hooks: [refuse('Generated', { if: 'Edit(*.lock)' }), refuse('Late', { async: true })] },
    ],
    PostToolUse: [{ matcher: 'Read', hooks: [{ command: `echo '${replacing({ stdout: 'Redacted' })}'` }] }],
  };
  const server = { command: process.execPath, args: [FICKLE, 'fine', '${user_config.token}', '${CLAUDE_PLUGIN_DATA}'] };
  const files = {
    '.claude-plugin/plugin.json': JSON.stringify({
      name: 'kit',
      userConfig: { team: { default: 'red' }, token: { required: true, sensitive: true } },
    }),
    'hooks/hooks.json': JSON.stringify({ hooks }),
    '.mcp.json': JSON.stringify({ db: server, other: server }),
    'skills/audit/SKILL.md': markdown(
      { description: 'Audits' },
      '${user_config.team} ${user_config.token} ${CLAUDE_SESSION_ID} ${CLAUDE_PROJECT_DIR}',
    ),
    'agents/clerk.md': markdown(
      { tools: 'mcp__plugin_kit_other__place', hooks: on('Stop', '', { command: 'true' }) },
      'See ${CLAUDE_PLUGIN_ROOT}/a.',
    ),
  };
  for (const [name, content] of Object.entries(files)) world.write(`../kit/${name}`, content);
  const shown = await world.request('stagePlugin', { caller: world.caller, source: '../kit' });
  expect(shown.hooks).toEqual(
    expect.arrayContaining([expect.objectContaining(log), expect.objectContaining({ scope: 'the agent clerk' })]),
  );
  expect(shown.warnings.join()).toContain('CLAUDE_PLUGIN_OPTION_TOKEN, which you must export');
  await world.request('addPlugin', {});
  expect((await world.act([])).notes).toMatch(/MODE to CLAUDE_ENV_FILE[^]*Export CLAUDE_PLUGIN_OPTION_TOKEN/);

  world.env.CLAUDE_PLUGIN_OPTION_TOKEN = 'walnut';
  const data = join(world.env.AGENTD_HOME, 'plugins/.data/kit');
  const run = await world.act(
    [
      ['mcp__db__place', {}],
      ['mcp__other__place', {}],
      bash('echo fine'),
      bash('git push', { timeout: 3 }),
      ['FetchURL', { url: 'http://localhost:1/' }],
      ['Write', { path: 'a.lock', content: '' }],
      ['Write', { path: 'a.txt', content: '' }],
      ['Skill', { skill: 'audit' }],
      ['Read', { path: '../kit/skills/audit/SKILL.md' }],
    ],
    { deny: ['mcp__plugin_kit_other'] },
  );
  expect(run.results).toEqual(
    containing(
      '"tool_name":"mcp__plugin_kit_db__place"',
      'mcp__plugin_kit_other',
      'fine',
      '"timeout":3000',
      'Offline',
      'Generated',
      'a.txt',
      `red (withheld) ${run.id} ${world.cwd}`,
      'Redacted',
    ),
  );
  expect(world.exists('a.txt')).toBe(true);
  expect(world.read(join(data, 'log'))).toBe('`x` red\n`x` red\n');
  await world.act([], { resume: run.id });
  expect(JSON.stringify(world.model.requests)).not.toContain('user_config.team');

  const clerk = await world.act([['mcp__other__place', {}]], { type: 'clerk' });
  expect(JSON.parse(clerk.results[0]).args).toEqual(['walnut', data]);
  expect(JSON.stringify(world.model.requests.at(-1))).toContain('plugins/kit/a.');
  await world.request('removePlugin', { name: 'kit' });
  expect(existsSync(data)).toBe(false);
});

test("the guards of agent files, skills and Claude Code's settings hold, and a project's need trust", async () => {
  const world = await createWorld();
  const home = (path) => join(world.env.HOME, '.claude', path);
  const guard = (words, more) => on('PreToolUse', 'Bash', refuse(words, more));
  world.write(home('agents/judge.md'), markdown({ hooks: on('PreToolUse', '', { type: 'prompt' }) }));
  world.write('.claude/agents/reader.md', markdown({ tools: 'Bash', hooks: guard('Reader') }));
  world.write('.claude/skills/care/SKILL.md', markdown({ hooks: guard('Care'), 'disallowed-tools': 'Write Glob' }));
  world.write(home('skills/once/SKILL.md'), markdown({ hooks: guard('Once', { once: true }) }));
  world.write(home('skills/look/SKILL.md'), markdown({ context: 'fork', agent: 'Explore' }));
  // The user's settings and one of their skills are links into this repository.
  world.env.CLAUDE_CONFIG_DIR = '~/.claude/work';
  const settings = {
    hooks: on('PreToolUse', 'Bash', { type: 'prompt' }, refuse('Mine', { if: 'Bash(date)' })),
    permissions: { deny: ['Bash(id:*)', 'Agent(model:opus)', 'NotebookEdit', 'MultiEdit', 'Grep'] },
  };
  world.write('dotfiles/claude.json', `// Mine.\n${JSON.stringify(settings)}`);
  world.write('dotfiles/linked/SKILL.md', markdown({ hooks: guard('Linked') }));
  world.write(home('work/.credentials.json'), '{}');
  symlinkSync(join(world.cwd, 'dotfiles/claude.json'), home('work/settings.json'));
  symlinkSync(join(world.cwd, 'dotfiles/linked'), home('skills/linked'));
  world.write(
    '.claude/agents/agent.md',
    markdown({ override: true, hooks: on('Stop', '', { type: 'prompt' }, { command: 'true' }) }),
  );
  world.write('.claude/settings.json', JSON.stringify({ permissions: { ask: ['Bash(pwd)'] } }));
  const skill = (name) => ['Skill', { skill: name }];

  await expect(world.start('Go', { type: 'judge' })).rejects.toThrow('its type is "prompt"');
  await expect(world.start('Go', { type: 'reader' })).rejects.toThrow('agentd trust');
  const before = await world.act(
    [
      skill('care'),
      skill('look'),
      bash('date'),
      bash('id'),
      bash('pwd'),
      skill('once'),
      bash('echo a'),
      bash('echo again'),
      skill('linked'),
      ['Grep', { pattern: 'a' }],
      ['Read', { path: 'dotfiles/claude.json' }],
      ['Write', { path: 'dotfiles/claude.json', content: '{}' }],
      ['Read', { path: home('work/.credentials.json') }],
    ],
    { mode: 'auto' },
  );
  expect(before.results).toEqual([
    ...containing('agentd trust', 'subagent_type "explore"', 'Mine', 'Bash(id:*)', world.cwd, 'Go.', 'Once', 'again'),
    ...containing('agentd trust', 'rule Grep', 'Mine.', 'what other programs run', 'may hold secrets'),
  ]);
  expect(before.notes).toMatch(
    /does not follow Agent\(model:opus\)[^]*not in force.*"prompt"[^]*settings.json are not in force[^]*agent.md is left out/,
  );

  await world.trust();
  expect((await world.act([bash('echo a')], { type: 'reader' })).results).toEqual(containing('Reader'));
  const write = ['Write', { path: 'a.txt', content: '' }];
  const after = await world.act([bash('pwd'), bash('echo free'), skill('care'), bash('echo a'), write]);
  expect(after.results).toEqual(containing('needs approval', 'free', 'Go.', 'Care', 'disallows Write'));
  expect(after.notes).not.toContain('left out');
  // A skill's hooks last for the session, and what it disallows only for the turn.
  expect((await world.act([bash('echo a'), write], { resume: after.id })).results).toEqual(containing('Care', 'a.txt'));

  // A change to one file leaves the others trusted.
  world.write('.claude/agents/reader.md', markdown({ hooks: guard('Other') }));
  await expect(world.start('Go', { type: 'reader' })).rejects.toThrow('has changed since you trusted it');
  expect((await world.act([bash('pwd')])).results).toEqual(containing('needs approval'));

  world.write('api/.claude/settings.json', JSON.stringify({ permissions: { deny: ['Bash'] } }));
  expect((await world.act([], { cwd: join(world.cwd, 'api') })).notes).toContain('agentd follows only those in');

  world.write('dotfiles/claude.json', '{');
  await expect(world.start('Go')).rejects.toThrow('claude_settings = false');
  world.configure('claude_settings = false');
  expect(await world.act([bash('pwd')])).toMatchObject({ results: containing(world.cwd), notes: '' });
});

test("an agent's guard holds for its subagents, and a hook in the background can send it back", async () => {
  const world = await createConnectedWorld((request) =>
    relay(request, request.name === 'child' ? bash('touch ran') : delegate('child', { subagent_type: 'coder' })),
  );
  world.env.SHOP_TOKEN = 'made-up-4f9a1c77e2b0';
  const late = { command: '[ -e said ] || { touch said; echo Look again. >&2; exit 2; }', asyncRewake: true };
  const hooks = { ...on('PreToolUse', 'Bash', refuse('No $SHOP_TOKEN')), ...on('Stop', '', late) };
  world.write(join(world.env.HOME, '.claude/agents/boss.md'), markdown({ subagents: 'coder', hooks }));
  await world.finish('<<boss>>', { type: 'boss' });
  expect(world.resultsOf('child')).toEqual(containing('blocked this call: No'));
  expect(world.model.from('boss').at(-1).last).toContain('Look again.');
  expect(JSON.stringify(world.model.requests)).not.toContain(world.env.SHOP_TOKEN);
});
