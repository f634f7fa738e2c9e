import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { client, ndJsonStream } from '@agentclientprotocol/sdk';
import { expect, onTestFinished, test } from 'vitest';
import { diffContent } from '../../cli/acp/content.ts';
import { packagePath } from '../../shared/node/package.ts';
import { codeBlock } from '../../shared/view/text.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, delta, report } from '../support/model-server.ts';
import { BIN, delegate, until } from '../support/world.ts';

async function openEditor({ cwd, env }, { choose, fillIn } = {}) {
  const child = spawn(process.execPath, [BIN, 'acp'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
  onTestFinished(() => void child.kill());
  const [updates, asked] = [[], []];
  const { agent } = client()
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .onRequest('session/request_permission', async ({ params, signal }) => {
      asked.push({ ...params, signal });
      return { outcome: { outcome: 'selected', optionId: await choose(params) } };
    })
    .onRequest('elicitation/create', ({ params }) => fillIn(params))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request('initialize', {
    protocolVersion: 1,
    clientCapabilities: fillIn && { elicitation: { form: {} } },
  });
  const all = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return {
    agent,
    updates,
    asked,
    all,
    said: (who) => all(`${who}_chunk`).reduce((text, { content }) => text + content.text, ''),
    start: (mcpServers = []) => agent.request('session/new', { cwd, mcpServers }),
    load: (sessionId) => agent.request('session/load', { sessionId, cwd, mcpServers: [] }),
    prompt: async (sessionId, text, ...more) =>
      (await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }, ...more] })).stopReason,
    async quit() {
      child.stdin.end();
      return (await once(child, 'exit'))[0];
    },
  };
}

test('a turn is streamed, asks for permission, and is replayed to the next editor', async () => {
  const steps = [
    call('TodoList', { todos: [{ title: 'Change it', status: 'done' }] }),
    call('Read', { path: 'notes.txt' }),
    call('Edit', { path: 'notes.txt', old_string: 'walnut', new_string: 'pecan' }),
    call(...delegate('child')),
    { events: [delta({ reasoning_content: 'Hm.' }), delta({ content: 'All ' }), delta({ content: 'done.' }, 'stop')] },
    'Again.',
    { status: 401, body: { error: { message: 'Bad key.' } } },
  ];
  const world = await createConnectedWorld(({ name, step, last }) => {
    if (name !== 'child') return steps[step];
    return step ? report(last) : call('Write', { path: 'child.txt', content: 'new\n' });
  });
  const editor = await openEditor(world, {
    choose: ({ toolCall }) => (toolCall.title.startsWith('Edit') ? 'allow' : 'reject'),
  });
  const { sessionId, modes } = await editor.start();
  expect([modes.currentModeId, await world.records()]).toEqual(['auto', []]);
  await editor.agent.request('session/set_mode', { sessionId, modeId: 'manual' });
  const resource = { type: 'resource', resource: { uri: 'file:///my%20notes.md#L1:2', text: 'Unsaved words.' } };
  expect(await editor.prompt(sessionId, 'Change', resource)).toBe('end_turn');

  expect(world.model.requests[0].text).toMatch(/Change \/my notes.md#L1:2\n[^]*```\nUnsaved words.\n```/);
  expect(['user_message', 'agent_thought', 'agent_message'].map(editor.said)).toEqual(['', 'Hm.', 'All done.']);
  expect(editor.all('plan')).toMatchObject([{ entries: [{ content: 'Change it', status: 'completed' }] }]);
  const diff = {
    type: 'diff',
    path: world.path('notes.txt'),
    oldText: 'one\nthe password is walnut\nthree\n',
    newText: 'one\nthe password is pecan\nthree\n',
  };
  const edit = editor.all('tool_call').find(({ kind }) => kind === 'edit');
  expect(editor.asked.map(({ toolCall }) => [toolCall.toolCallId, toolCall.content[0]])).toEqual([
    [edit.toolCallId, diff],
    [expect.stringMatching(/^r/), { type: 'diff', path: world.path('child.txt'), oldText: null, newText: 'new\n' }],
  ]);
  const lastOf = ({ toolCallId }) => editor.all('tool_call_update').findLast((each) => each.toolCallId === toolCallId);
  expect(lastOf(edit).content).toEqual([diff]);
  expect(editor.all('tool_call').map((each) => lastOf(each).status)).toEqual([...Array(4).fill('completed'), 'failed']);
  expect(JSON.stringify(editor.all('tool_call_update'))).toMatch(/a[0-9a-f]{8} be child: /);
  expect(world.exists('child.txt')).toBe(false);
  expect(await editor.quit()).toBe(0);

  const next = await openEditor(world);
  expect((await next.agent.request('session/list', { cwd: world.cwd })).sessions).toMatchObject([{ sessionId }]);
  expect((await next.load(sessionId)).modes.currentModeId).toBe('manual');
  expect([next.said('user_message'), next.all('tool_call').length]).toEqual([expect.stringMatching(/^Change/), 4]);
  expect(next.updates.slice(1, 3).map(({ status }) => status)).toEqual(['in_progress', 'completed']);
  await world.cli('stop');
  expect([await next.prompt(sessionId, 'More.'), next.said('agent_message')]).toEqual(['end_turn', 'All done.Again.']);
  await expect(next.prompt(sessionId, 'More.')).rejects.toThrow(/Bad key/);
  await expect(next.prompt(sessionId, ' ')).rejects.toThrow(/must not be empty/);
  await expect(next.prompt(sessionId, 'See', { type: 'image', data: '', mimeType: 'image/png' })).rejects.toThrow(
    /as a file/,
  );
  await expect(next.load('a')).rejects.toThrow(/no session/);
  await expect(next.agent.request('session/set_mode', { sessionId, modeId: 'wild' })).rejects.toThrow(/Choose from/);
  await expect(next.agent.request('session/new', { cwd: world.path('gone'), mcpServers: [] })).rejects.toThrow(
    /not exist/,
  );
});

test("cancel, plans, questions, an editor's MCP servers, and a turn that outlives its editor", async () => {
  const isProgress = (update) => !update.status && JSON.stringify(update).includes('be late: ');
  const questions = [{ question: 'Which?', options: [{ label: 'Left' }, { label: 'Right' }] }];
  const world = await createConnectedWorld(({ name, step, last }) => {
    if (name === 'late') return until(() => editor.updates.some(isProgress)).then(() => report('Late.'));
    const first = {
      sleep: ['Bash', { command: world.sleep.command }],
      plan: ['ExitPlanMode', { plan: '# Steps' }],
      ask: ['AskUserQuestion', { questions }],
      background: delegate('late', { run_in_background: true }),
      echo: ['program__ref__echo', { message: 'hi' }],
    }[name];
    return step ? last : call(...first);
  });
  const editor = await openEditor(world, { choose: ({ options }) => options.at(-2).optionId });
  async function begin(modeId, servers) {
    const { sessionId } = await editor.start(servers);
    await editor.agent.request('session/set_mode', { sessionId, modeId });
    return sessionId;
  }

  for (const isAtOnce of [true, false]) {
    const sessionId = await begin('yolo');
    const stopped = editor.prompt(sessionId, '<<sleep>>');
    if (!isAtOnce) await until(() => world.sleep.pids().length);
    await editor.agent.notify('session/cancel', { sessionId });
    expect([await stopped, world.sleep.pids()]).toEqual(['cancelled', []]);
  }

  await editor.prompt(await begin('plan'), '<<plan>>');
  expect(editor.all('current_mode_update').slice(-2)).toMatchObject([
    { currentModeId: 'plan' },
    { currentModeId: 'auto' },
  ]);
  await editor.prompt(await begin('auto'), '<<ask>>');
  expect(world.resultsOf('ask')).toEqual(['Which?\nThe user answered: Right']);

  await editor.prompt(await begin('auto'), '<<background>>');
  expect(JSON.stringify(editor.all('tool_call_update').at(-1))).toMatch(/"completed".*Late\./);

  const steered = await begin('yolo');
  const both = [editor.prompt(steered, '<<sleep>>'), editor.prompt(steered, 'And this.')];
  await until(async () => (await world.records()).some(({ id }) => id === steered));
  await editor.agent.request('session/close', { sessionId: steered });
  expect([await Promise.all(both), editor.said('user_message')]).toEqual([['cancelled', 'cancelled'], '']);

  const reference = packagePath('node_modules/@modelcontextprotocol/server-everything/dist/index.js');
  const servers = [
    { name: 'ref', command: process.execPath, args: [reference], env: [] },
    { name: 'broken', command: world.path('absent'), args: [], env: [] },
  ];
  await editor.prompt(await begin('yolo', servers), '<<echo>>');
  expect(editor.said('agent_message')).toMatch(/"broken" is left out[^]*Echo: hi/);
  expect(await editor.quit()).toBe(0);

  const silent = await openEditor(world, { choose: () => new Promise(() => {}) });
  const { sessionId } = await silent.start();
  silent.prompt(sessionId, '<<ask>>').catch(() => {});
  await until(() => silent.asked.length);
  expect(await silent.quit()).toBe(0);
  const next = await openEditor(world, { fillIn: () => ({ action: 'accept', content: { answer1: 'Neither' } }) });
  await next.load(sessionId);
  await expect.poll(() => next.said('agent_message')).toContain('The user answered: Neither');
});

test('text stays inside its fence, and a patch that was cut is shown as text', () => {
  expect(codeBlock('a\n```\nb')).toBe('````\na\n```\nb\n````');
  const cut = '--- a\n+++ a\n@@ -1,9 +1,9 @@\n-x\n[70 characters left out]\n+y\n';
  expect(diffContent(cut, '/')).toMatchObject([{ content: { text: expect.stringContaining(cut) } }]);
});

test("a workflow's phase is shown in its call, and a question that the editor cannot put stays open", async () => {
  const script = "phase('Land'); return [await ask('Which?', { options: ['a', 'b'] }), await ask('Why?')].join()";
  const world = await createConnectedWorld(({ step, last }) => (step ? last : call('Workflow', { script })), {
    config: '[permissions]\nmode = "yolo"',
  });
  const editor = await openEditor(world, { choose: () => '1' });
  const { sessionId } = await editor.start();
  const turn = editor.prompt(sessionId, 'go');
  await until(() => editor.said('agent_message').includes('agentd approvals'));
  await until(() => JSON.stringify(editor.all('tool_call_update')).includes('Land · 1 completed, 1 running'));
  const [request] = (await world.request('approvals', {})).requests;
  await world.cli('answer', request.id, 'because');
  await turn;
  expect(editor.said('agent_message')).toContain('b,because');
});
