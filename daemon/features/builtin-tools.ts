import type { Tool } from '../runtime/tool.ts';
import { agentTool } from './delegation/agent.ts';
import { agentSwarmTool } from './delegation/agent-swarm.ts';
import { taskListTool, taskOutputTool, taskStopTool } from './delegation/tasks.ts';
import { askUserQuestionTool } from './tools/ask-user-question.ts';
import { bash } from './tools/bash.ts';
import { fetchUrl } from './tools/fetch-url.ts';
import { FILE_TOOLS } from './tools/file-tools.ts';
import { enterPlanModeTool, exitPlanModeTool } from './tools/plan-mode.ts';
import { skillTool } from './tools/skill.ts';
import { todoListTool } from './tools/todo-list.ts';
import { webSearchTool } from './tools/web-search.ts';
import { mergeChangesTool } from './worktrees/merge-tool.ts';

export const BUILTIN_TOOLS: readonly Tool[] = [
  ...FILE_TOOLS,
  bash,
  webSearchTool,
  fetchUrl,
  skillTool,
  todoListTool,
  askUserQuestionTool,
  enterPlanModeTool,
  exitPlanModeTool,
  agentTool,
  agentSwarmTool,
  mergeChangesTool,
  taskListTool,
  taskOutputTool,
  taskStopTool,
];
