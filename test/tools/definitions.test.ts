import { expect, test } from 'vitest';
import { z } from 'zod';
import { bashTool } from '../../shared/tools/bash.ts';
import { editTool } from '../../shared/tools/edit.ts';
import { globTool } from '../../shared/tools/glob.ts';
import { grepTool } from '../../shared/tools/grep.ts';
import { readTool } from '../../shared/tools/read.ts';
import { readMediaFileTool } from '../../shared/tools/read-media-file.ts';
import { writeTool } from '../../shared/tools/write.ts';

test('the seven definitions take at most 4 kB of a prompt', () => {
  const offered = [readTool, readMediaFileTool, globTool, grepTool, writeTool, editTool, bashTool].map((tool) => {
    const { $schema, ...parameters } = z.toJSONSchema(tool.parameters, { io: 'input' });
    return { type: 'function', function: { name: tool.name, description: tool.description, parameters } };
  });
  expect(JSON.stringify(offered).length).toBeLessThanOrEqual(4000);
});
