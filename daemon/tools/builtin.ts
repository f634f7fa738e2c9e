import { agentTool } from './agent.ts';
import { agentSwarmTool } from './agent-swarm.ts';
import { askUserQuestionTool } from './ask-user-question.ts';
import { bash } from './bash.ts';
import { fetchUrl } from './fetch-url.ts';
import { FILE_TOOLS } from './file-tools.ts';
import { mergeChangesTool } from './merge-changes.ts';
import { enterPlanModeTool, exitPlanModeTool } from './plan-mode.ts';
import { skillTool } from './skill.ts';
import { taskListTool, taskOutputTool, taskStopTool } from './tasks.ts';
import { todoListTool } from './todo-list.ts';
import type { Tool } from './tool.ts';
import { webSearchTool } from './web-search.ts';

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
