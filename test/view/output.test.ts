import { expect, test } from 'vitest';
import { latestOf, liveOf } from '../../shared/domain/output.ts';
import { createConversation, extendConversation } from '../../shared/view/conversation.ts';
import { entryLines } from '../../shared/view/entries.ts';
import { transcriptLines } from '../../shared/view/event-lines.ts';
import { newLines } from '../../shared/view/output.ts';
import { plainText } from '../../shared/view/text.ts';

const numbered = (count, line) => Array.from({ length: count }, (_, place) => `${line} ${place}\n`).join('');

/** As chat and `logs` show it. */
function shown(ending) {
  const result = { role: 'tool', index: 0, name: 'Bash', content: '', isError: true, ...ending };
  return [
    entryLines({ kind: 'call', name: 'Bash', summary: 'npm test', result }, { full: false }),
    transcriptLines({ type: 'message.tool', message: result }, false, 'agent'),
  ].map((lines) => lines.map(plainText).join('\n'));
}

test('live output is bounded, and a progress bar pushes nothing out', () => {
  expect(latestOf(`start\r\n${'50%\r'.repeat(5000)}`)).toBe('start\n50%\r');
  expect(latestOf(numbered(5000, 'line'))).toMatch(/^line \d+\n[^]{3900,3990}$/);
  expect(liveOf(latestOf(`${'.'.repeat(50_000)}F`))).toMatch(/^\.{159}…\.{39}F$/);
});

test('a log gets each finished line once, and says where it missed some', () => {
  expect(newLines('a\nb\nc 5%', 'b\nc 100%\nd\ne')).toEqual(['c 100%', 'd']);
  expect(newLines('a\n', 'x\ny\n')).toEqual(['…', 'x', 'y']);
  expect(newLines('a\n', '')).toEqual([]);
});

test('a failed command shows its assertion, even above a stack and a summary, and its exit code', () => {
  const stack = '    at run (lib/runner.js:1:2)\n'.repeat(12);
  const content = `${numbered(50, 'ok')}AssertionError: 3 is not 4\n${stack}${numbered(15, 'summary')}`;
  for (const text of shown({ content, exitCode: 3 })) {
    expect(text).toMatch(/failed \(exit 3\)[^]*3 is not 4\n.*at run[^]*summary 14$/);
    expect(text).not.toContain('ok 0');
  }
});

test("the assertion of a file that Node's test runner ran is shown, not the runner's own error", () => {
  const content = `# AssertionError [ERR_ASSERTION]: 2 !== 3\n${numbered(15, '#')}  error: 'test failed'\n${numbered(12, '#')}`;
  for (const text of shown({ content, exitCode: 1 })) expect(text).toContain('2 !== 3');
});

test.each([
  [{ isDenied: true }, 'denied'],
  [{ stopped: 'killed' }, 'killed'],
  [{ stopped: 'timeout' }, 'timed out'],
  [{}, 'failed'],
])('a call that ended with %o reads "%s"', (ending, word) => {
  for (const text of shown(ending)) expect(text).toMatch(new RegExp(` ${word}$`));
});

test('a message stands below the reply that was under way, and above the one that saw it', () => {
  const conversation = createConversation();
  const add = (event) => extendConversation(conversation, { seq: conversation.seq + 1, at: '', ...event });
  const reply = (content) => add({ type: 'message.assistant', message: { content, calls: [] } });
  const texts = () => [conversation.entries, conversation.unheard].map((all) => all.map(({ text }) => text));
  add({ type: 'turn.started', prompt: 'first' });
  add({ type: 'message.user', content: 'first', taken: 1 });
  add({ type: 'inbox.added', text: 'second' });
  reply('to the first');
  expect(texts()).toEqual([['first', 'to the first'], ['second']]);
  add({ type: 'message.user', content: 'second', taken: 1 });
  reply('to the second');
  expect(texts()).toEqual([['first', 'to the first', 'second', 'to the second'], []]);
});
