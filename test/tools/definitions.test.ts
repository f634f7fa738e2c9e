import { expect, test } from 'vitest';
import { present } from '../../daemon/drivers/agent/toolbox.ts';
import { BUILTIN_TOOLS } from '../../daemon/features/builtin-tools.ts';

const named = (name) => BUILTIN_TOOLS.find((tool) => tool.name === name);
const editTool = named('Edit');

function sizeOf(names) {
  const offered = names.map(named).map((tool) => ({ type: 'function', function: present(tool, {}) }));
  return JSON.stringify(offered, (key, value) => (key === '$schema' ? undefined : value)).length;
}

test('the seven main definitions take at most 4 kB of a prompt, and the other two 1.2 kB', () => {
  expect(sizeOf(['Read', 'ReadMediaFile', 'Glob', 'Grep', 'Write', 'Edit', 'Bash'])).toBeLessThan(4000);
  expect(sizeOf(['apply_patch', 'NotebookEdit'])).toBeLessThan(1200);
});

test('Edit is offered in its plain form only', () => {
  const { properties, required } = JSON.parse(JSON.stringify(present(editTool, {}).parameters));
  expect(required).toEqual(['path', 'old_string', 'new_string']);
  expect([properties.old_string, properties.edits]).toEqual([{ type: 'string' }, undefined]);
});

const pair = { old_string: 'a', new_string: '' };

test.each([
  [pair, []],
  [{ edits: [pair, pair] }, []],
  [{}, ['old_string', 'new_string']],
  [{ old_string: 'a' }, ['new_string']],
  [{ old_string: 1, new_string: 'b' }, ['old_string']],
  [{ ...pair, edits: [pair] }, ['edits']],
  [{ old_string: 1, edits: [pair] }, ['edits']],
  [{ replace_all: true, edits: [pair] }, ['edits']],
  [{ edits: [{ ...pair, everywhere: true }] }, ['edits']],
])('Edit with %j finds fault with %j', (args, keys) => {
  const { error } = editTool.parameters.safeParse({ path: 'a', ...args });
  expect(error?.issues.map(({ path }) => path[0]) ?? []).toEqual(keys);
});
