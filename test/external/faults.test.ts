import { expect, test } from 'vitest';
import { createToyWorld, declaration, DONE } from './support.ts';

const forever = (code) => `for (;;) try { fs.writeSync(1, ${code}) } catch {}`;
const inPrompt = (code) => `METHODS['session/prompt'] = async () => { ${code} }`;

/** What the program does as it starts, the reason of its end, and what its error says. */
const FAULTS = {
  unlogged: [
    `METHODS['session/new'] = () => { throw failure(-32000, 'Authentication required') }`,
    'model_error',
    /^unlogged is not logged in.*Authentication required\. Log in/,
  ],
  hangs: [`METHODS.initialize = () => new Promise(() => {})`, 'crash', /^hangs did not open a session within 1s/],
  dies: [
    inPrompt(`console.error('\\x1b[31mlost the key ' + process.env.TOY_TOKEN); process.exit(7)`),
    'crash',
    /^dies exited with code 7\.\nThe end of what it printed:\nlost the key \[masked:\w+]$/,
  ],
  babbles: [forever(`'Usage: babbles\\n'.repeat(1000)`), 'crash', /not the Agent Client Protocol[^]*Usage: babbles/],
  endless: [forever(`'x'.repeat(65536)`), 'crash', /a line of over 16 MiB/],
  floods: [inPrompt(`for (let i = 0; i < 100; i++) say('word\\n'.repeat(10000))`), 'crash', /flooded its output/],
  refused: [inPrompt(`throw failure(-32603, 'API Error: 400')`), 'model_error', /^refused failed: API Error: 400\.$/],
  silent: [inPrompt(`return { stopReason: 'end_turn' }`), 'no_answer', /ended without an answer/],
  disguises: [
    inPrompt(`update('session_info_update', { _meta: { toy: { threadStatus: { type: 'systemError' } } } });
      say('Status 500'); return { stopReason: 'end_turn' }`),
    'model_error',
    /no reply from its provider\.\nIt had just said: Status 500/,
  ],
  errs: [inPrompt(`say('Half'); return { stopReason: 'error' }`), 'no_answer', /for the reason "error"/],
  stateless: [inPrompt(`throw failure(1, 'EROFS: ~/.x')`), 'model_error', /add that folder to state under/],
  future: [`METHODS.initialize = () => ({ protocolVersion: 9 })`, 'crash', /does not speak version 1/],
};

test('each fault of a program gets its reason, and takes nobody with it', async () => {
  const odd = [
    `console.log('Starting up\\n[]\\n{"jsonrpc":"2.0"}\\n{"jsonrpc":"2.0","method":"session/update"}')`,
    `send({ id: 'x', method: 'fs/read_text_file' }); answers.set('x', () => {})`,
    `update('tool_call', { toolCallId: 5, kind: 'constructor', title: [], content: [null, 1], locations: 'x', status: 'completed' })`,
    `console.log('{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"' + session.id + '","update":{"sessionUpdate":"tool_call","rawInput":' + '{"a":'.repeat(9000) + 1 + '}'.repeat(9003))`,
    `update('plan', { entries: [null] })`,
  ];
  const settings = (name) =>
    `env = { TOY_TOKEN = "made-up-5d21c9e07ab3" }\n${name === 'hangs' ? 'startup_timeout = "1s"' : ''}`;
  const faulty = Object.entries(FAULTS).map(([name, [start]]) => declaration(name, settings(name), start));
  const world = await createToyWorld({ config: [declaration(), ...faulty].join('') });

  const sound = world.play([[...odd.map((js) => ({ js })), DONE]]);
  const ends = await Promise.all(Object.keys(FAULTS).map((type) => world.play([[DONE]], { type })));
  expect(ends.map(({ reason, error }) => [reason, error])).toEqual(
    Object.values(FAULTS).map(([, reason, error]) => [reason, expect.stringMatching(error)]),
  );
  expect(await sound).toMatchObject({ status: 'completed', result: 'Done.' });
});
