import { expect, test } from 'vitest';
import { present } from '../../daemon/drivers/agent/toolbox.ts';
import { applyPatchTool } from '../../shared/tools/apply-patch.ts';
import { bashTool } from '../../shared/tools/bash.ts';
import { editTool } from '../../shared/tools/edit.ts';
import { globTool } from '../../shared/tools/glob.ts';
import { grepTool } from '../../shared/tools/grep.ts';
import { notebookEditTool } from '../../shared/tools/notebook-edit.ts';
import { readTool } from '../../shared/tools/read.ts';
import { readMediaFileTool } from '../../shared/tools/read-media-file.ts';
import { writeTool } from '../../shared/tools/write.ts';

function sizeOf(tools) {
  const offered = tools.map((tool) => ({ type: 'function', function: present(tool, {}) }));
  return JSON.stringify(offered, (key, value) => (key === '$schema' ? undefined : value)).length;
}

test('the seven main definitions take at most 4 kB of a prompt, and the other two 1.2 kB', () => {
  expect(sizeOf([readTool, readMediaFileTool, globTool, grepTool, writeTool, editTool, bashTool])).toBeLessThan(4000);
  expect(sizeOf([applyPatchTool, notebookEditTool])).toBeLessThan(1200);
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
