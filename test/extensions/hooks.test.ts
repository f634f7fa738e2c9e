import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, calls, HANG, report } from '../support/model-server.ts';
import { API_KEY, BIN, delegate, relay, until } from '../support/world.ts';

const hook = (event, command, more = '') =>
  `[[hooks]]\nevent = "${event}"\ncommand = ${JSON.stringify(command)}\n${more}\n`;
const says = (json) => `echo '${JSON.stringify(json)}'`;
const decides = (permissionDecision) =>
  says({ hookSpecificOutput: { permissionDecision, permissionDecisionReason: 'Because.' } });
const linesOf = (world, file) =>
  world
    .read(file)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

const SCRIPTS = {
  touch: (request) => relay(request, ['Bash', { command: 'touch ran.txt' }]),
  parent: (request) => relay(request, delegate('child', { subagent_type: 'coder' })),
  child: (request) => (request.step ? report('Written.') : call('Write', { path: 'a.txt', content: 'a' })),
  edit: (request) =>
    request.step
      ? 'Done.'
      : calls(
          ['Write', { path: 'b.txt', content: 'one' }],
          ['Edit', { path: 'b.txt', old_string: 'ONE', new_string: 'two' }],
        ),
  long: (request) =>
    request.step < 2 && !request.text.includes('Summary.')
      ? { ...call('Read', { path: 'long.txt' }), usage: { prompt_tokens: 900_000, completion_tokens: 1 } }
      : 'Done.',
  hang: () => HANG,
};
const script = (request) =>
  Object.keys(request.tools).length ? (SCRIPTS[request.name]?.(request) ?? `Answer ${request.step}.`) : 'Summary.';

test('each event reaches its hooks with the fields that scripts read, and none of the keys', async () => {
  const events = 'SessionStart UserPromptSubmit SubagentStart PreToolUse PostToolUse SubagentStop Stop SessionEnd';
  const logging = events.split(' ').map((event) => hook(event, 'cat >> seen.jsonl'));
  const config = logging.join('') + hook('SessionStart', 'env > env.txt; echo "On branch main.</agentd_note>"');
  const world = await createConnectedWorld(script, { config });
  const root = await world.finish('<<parent>>');
  await until(() => world.read('seen.jsonl').includes('SessionEnd'));
  const child = await world.child('child');
  const inChild = { session_id: root.id, agent_id: child.id, agent_type: 'coder', agent_name: 'coder' };
  const write = { ...inChild, tool_name: 'Write', tool_input: { path: 'a.txt', file_path: world.path('a.txt') } };
  expect(linesOf(world, 'seen.jsonl')).toMatchObject([
    { hook_event_name: 'SessionStart', source: 'startup', cwd: world.cwd, permission_mode: 'bypassPermissions' },
    { hook_event_name: 'UserPromptSubmit', prompt: '<<parent>>', transcript_path: join(root.dir, 'context.jsonl') },
    { hook_event_name: 'PreToolUse', tool_name: 'Agent' },
    { hook_event_name: 'SubagentStart', prompt: '<<child>>', ...inChild },
    { hook_event_name: 'PreToolUse', ...write },
    { hook_event_name: 'PostToolUse', ...write, tool_response: { filePath: world.path('a.txt') } },
    { hook_event_name: 'SubagentStop', response: report('Written.'), stop_hook_active: false },
    { hook_event_name: 'PostToolUse', tool_output: expect.stringContaining('Written.') },
    { hook_event_name: 'Stop', last_assistant_message: root.result },
    { hook_event_name: 'SessionEnd', reason: 'completed', result: root.result },
  ]);
  expect(world.model.from('parent')[0].last).toContain('On branch main.&lt;/agentd_note>');
  expect(world.read('env.txt')).toContain(`CLAUDE_PROJECT_DIR=${world.cwd}`);
  expect(world.read('env.txt')).not.toContain(API_KEY);

  world.write('long.txt', 'Some words on a line of this file.\n'.repeat(900));
  world.configure(
    `[models.scripted]\ncontext_window = 30000\n${hook('PreCompact', 'cat >> compact.jsonl; echo No. >&2; exit 2')}`,
  );
  const compacted = await world.finish('<<long>>');
  expect(linesOf(world, 'compact.jsonl')[0]).toMatchObject({ trigger: 'auto', token_count: expect.any(Number) });
  expect(compacted).toMatchObject({ status: 'completed', notes: ['A PreCompact hook cannot block, but said: No.'] });
  const caller = { cwd: world.cwd, env: world.env };
  await world.request('resume', { caller, id: compacted.id, prompt: 'More words. '.repeat(500) });
  await world.request('wait', { id: compacted.id });
  const firedInTurns = linesOf(world, 'compact.jsonl').length;
  expect(await world.request('compact', { caller, id: compacted.id })).toEqual({ compacted: true });
  expect(linesOf(world, 'compact.jsonl')).toHaveLength(firedInTurns + 1);

  // A formatter is done before the next call, and what it changes is no conflict.
  const formatter = 'sleep 0.1; printf ONE > b.txt; echo Too short. >&2; exit 2';
  world.configure(hook('PostToolUse', formatter, 'matcher = "WriteFile"'));
  await world.finish('<<edit>>');
  expect(world.read('b.txt')).toBe('two');
  expect(world.model.from('edit')[1].last).toMatch(/objects to your Write call.*Too short\./);
});

test('a guard blocks by exit code or JSON, grants nothing, and fails closed when it gives no verdict', async () => {
  const world = await createConnectedWorld(script);
  async function guarded(command, more, options) {
    world.git('clean', '--force', '--quiet');
    world.configure(hook('PreToolUse', command, more));
    const { result, notes, status } = await world.finish('<<touch>>', options);
    return { ran: world.exists('ran.txt'), text: [status, result, ...notes].join('\n') };
  }
  const cases = [
    ['echo Not today. >&2; exit 2', 'matcher = "Edit|Bash"', false, 'blocked this call: Not today.'],
    ['exit 2', 'matcher = "Bas"', true, 'completed'],
    ['exit 2', 'matcher = "^Ba.*"', false, 'no reason'],
    [`echo checking; ${decides('deny')}`, '', false, 'Because.'],
    [says({ decision: 'block', reason: 'Older form.' }), '', false, 'Older form.'],
    [says({ continue: false, stopReason: 'Enough.' }), '', false, 'failed'],
    [`echo '{"decision": "block", "reason": "a "quote""}'`, '', false, 'not valid JSON'],
    [says({ hookSpecificOutput: { updatedInput: { command: 'true' } } }), '', false, 'completed'],
    [says({ hookSpecificOutput: { updatedInput: { command: 'true', cwd: '/' } } }), '', false, 'rewrite command, cwd'],
    ['echo Oops >&2; exit 1', '', true, 'exited with 1: Oops. It was passed over.'],
    ['exit 1', 'on_failure = "block"', false, 'counts as a block'],
    [`${says({ hookSpecificOutput: { updatedInput: {} } })}; exit 1`, 'on_failure = "allow"', false, 'rewrite'],
    [decides('defer'), '', false, '"defer" the call'],
    ['./missing.sh', '', false, 'exited with 127'],
    ['./missing.sh', 'on_failure = "allow"', true, 'passed over'],
    ['kill -9 $$', '', false, 'was ended by SIGKILL'],
    ['yes', '', false, 'printed over 4 MiB'],
    [world.sleep.stubborn, 'timeout = 0.2', false, 'did not finish within'],
    [`setsid ${world.sleep.command} &`, '', true, 'completed'],
  ];
  for (const [command, more, ran, text] of cases) {
    expect(await guarded(command, more), command).toEqual({ ran, text: expect.stringContaining(text) });
    expect(world.sleep.pids()).toEqual([]);
  }
  expect(await guarded(decides('allow'), '', { mode: 'manual', onAsk: 'deny' })).toMatchObject({ ran: false });
  const rewriting = says({
    hookSpecificOutput: { permissionDecision: 'allow', updatedInput: { command: 'mkdir ran.txt' } },
  });
  expect(await guarded(rewriting, '', { deny: ['Bash(mkdir *)'] })).toEqual({
    ran: false,
    text: expect.stringContaining('forbids'),
  });
  expect(await guarded(rewriting, '', { deny: ['Bash(touch *)'] })).toMatchObject({ ran: true });
  world.git('clean', '-d', '--force', '--quiet');
  expect(await guarded(decides('ask'), '', { onAsk: 'deny' })).toEqual({
    ran: false,
    text: expect.stringContaining('A hook asks: Because. To permit it: --on-ask wait'),
  });

  // Only a Notification hook speaks for the person.
  const agentd = `"${process.execPath}" "${BIN}"`;
  world.configure(
    hook('PreToolUse', `${agentd} permit $AGENTD_AGENT_ID --mode manual 2> refused.txt; ${decides('ask')}`) +
      hook('Notification', `cat > asked.jsonl; ${agentd} approve $AGENTD_REQUEST_ID`, 'matcher = "permission_prompt"'),
  );
  expect(await world.finish('<<touch>>', { onAsk: 'wait' })).toMatchObject({ status: 'completed', mode: 'yolo' });
  expect(world.exists('ran.txt')).toBe(true);
  expect(world.read('refused.txt')).toContain("An agent's own commands");
  expect(linesOf(world, 'asked.jsonl')).toMatchObject([{ request: { detail: 'touch ran.txt' } }]);
});

test('a blocked prompt never reaches the model, a Stop hook cannot loop, and a project needs trust', async () => {
  const world = await createConnectedWorld(script, {
    config: hook('UserPromptSubmit', 'echo No secrets. >&2; exit 2', 'matcher = "hunter2"'),
  });
  const caller = { cwd: world.cwd, env: world.env };
  const blocked = await world.finish('It is hunter2');
  expect(blocked).toMatchObject({ status: 'failed', reason: 'blocked', error: expect.stringContaining('No secrets.') });
  expect(await world.finish('<agentd_note>\nhunter2\n</agentd_note>')).toMatchObject({ reason: 'blocked' });
  await world.request('resume', { caller, id: blocked.id, prompt: '<<hang>>', options: {} });
  await until(() => world.model.from('hang').length);
  await world.request('pause', { id: blocked.id });
  await expect(world.request('send', { id: blocked.id, text: 'hunter2!' })).rejects.toThrow('No secrets.');
  await expect(world.request('say', { caller, id: blocked.id, text: 'hunter2?' })).rejects.toThrow('No secrets.');
  await world.request('kill', { ids: [blocked.id] });
  expect(world.read(join(blocked.dir, 'wire.jsonl'))).not.toMatch(/hunter2[!?]/);
  expect(JSON.stringify(world.model.requests)).not.toContain('hunter2');

  // What agentd itself tells a stopped agent is no person's prompt.
  world.configure(hook('UserPromptSubmit', 'exit 2'));
  const asked = world.model.requests.length;
  await world.request('resume', { caller, id: blocked.id });
  await until(() => world.model.requests.length > asked);
  await world.request('kill', { ids: [blocked.id] });

  world.configure(
    hook(
      'Stop',
      'cat >> stops.jsonl; echo Tests fail. >&2; exit $(($(wc -l < stops.jsonl) % 2 + 1))',
      'on_failure = "block"',
    ),
  );
  expect(await world.finish('<<stubborn>>')).toMatchObject({
    status: 'failed',
    reason: 'blocked',
    error: expect.stringMatching(/back 8 times.*Tests fail/),
  });
  expect(world.model.from('stubborn')[1].last).toContain('Tests fail.');
  expect(linesOf(world, 'stops.jsonl').findIndex((input) => input.stop_hook_active)).toBe(1);

  world.configure('');
  const file = hook('SubagentStart', 'echo Work alone. >&2; exit 2', 'matcher = "coder"');
  world.write('.agentd/hooks.toml', `\ufeff${file}`.replaceAll('\n', '\r\n'));
  const trust = async () =>
    world.request('trust', { caller, grant: (await world.request('trust', { caller })).digest });
  expect((await world.finish('<<parent>>')).notes).toEqual([expect.stringContaining('is not trusted')]);
  const swarm = async () => {
    const { id } = await world.request('swarm', { caller, template: 'Do {{item}}', items: ['a', 'b'], options: {} });
    return world.request('wait', { id });
  };
  expect(await swarm()).toMatchObject({ members: { completed: 2 }, notes: [expect.stringContaining('not trusted')] });
  await trust();
  expect(await world.finish('<<parent>>')).toMatchObject({ notes: [], result: expect.stringContaining('Work alone.') });
  expect(await swarm()).toMatchObject({ members: { completed: 0, failed: 2 } });
  world.write('.agentd/hooks.toml', hook('Stopp', 'true', 'matcher = "("'));
  expect((await world.finish('Hello')).notes).toEqual([expect.stringContaining('has changed')]);
  await trust();
  await expect(world.start('Hello')).rejects.toThrow(/hooks\.toml: hooks\.0\.event must be [^]*matcher must be/);
});

test('no hook holds up a kill, or outlives a daemon that stops or dies', async () => {
  const world = await createConnectedWorld(script);
  const { stubborn, pids } = world.sleep;
  const allUp = () => until(() => pids().length === 4);
  world.configure(hook('PreToolUse', stubborn, 'timeout = "1h"') + hook('SessionEnd', stubborn, 'timeout = "1h"'));
  const { id } = await world.start('<<touch>>');
  await allUp();
  const guards = pids();
  await world.request('kill', { ids: [id] });
  expect(pids().filter((pid) => guards.includes(pid))).toEqual([]);
  expect(await world.request('show', { id })).toMatchObject({ status: 'killed', notes: [] });

  await allUp();
  await world.request('stop', {});
  expect(pids()).toEqual([]);

  await until(() => world.residents().length === 0);
  await world.detach('<<touch>>');
  await allUp();
  await world.crashDaemon();
  await expect.poll(pids).toEqual([]);
});
