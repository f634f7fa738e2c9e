import { editTool } from '../../shared/tools/edit.ts';
import { globTool } from '../../shared/tools/glob.ts';
import { grepTool } from '../../shared/tools/grep.ts';
import { readTool } from '../../shared/tools/read.ts';
import { readMediaFileTool } from '../../shared/tools/read-media-file.ts';
import { writeTool } from '../../shared/tools/write.ts';
import { agentTool } from './agent.ts';
import { agentSwarmTool } from './agent-swarm.ts';
import { bash } from './bash.ts';
import { taskListTool, taskOutputTool, taskStopTool } from './tasks.ts';
import { todoListTool } from './todo-list.ts';
import type { Tool } from './tool.ts';

export const BUILTIN_TOOLS: readonly Tool[] = [
  readTool,
  { ...readMediaFileTool, offer: (turn) => (turn.model.vision ? {} : null) },
  globTool,
  grepTool,
  writeTool,
  editTool,
  bash,
  todoListTool,
  agentTool,
  agentSwarmTool,
  taskListTool,
  taskOutputTool,
  taskStopTool,
];
