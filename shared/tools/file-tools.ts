import { applyPatchTool } from './apply-patch.ts';
import { editTool } from './edit.ts';
import type { FileTool } from './file-tool.ts';
import { globTool } from './glob.ts';
import { grepTool } from './grep.ts';
import { notebookEditTool } from './notebook-edit.ts';
import { readTool } from './read.ts';
import { readMediaFileTool } from './read-media-file.ts';
import { writeTool } from './write.ts';

/** In the order in which a model is offered them. */
export const FILE_TOOLS: readonly FileTool[] = [
  readTool,
  readMediaFileTool,
  globTool,
  grepTool,
  writeTool,
  editTool,
  applyPatchTool,
  notebookEditTool,
];
