import { isWhitelisted, type Tool, type ToolSource } from '../runtime/tool.ts';
import { agentTool } from './delegation/agent.ts';
import { forAgents } from './delegation/agent-parent.ts';
import { agentSwarmTool } from './delegation/agent-swarm.ts';
import { taskListTool, taskOutputTool, taskStopTool } from './delegation/tasks.ts';
import { askUserQuestionTool } from './tools/ask-user-question.ts';
import { bash } from './tools/bash.ts';
import { fileTools } from './tools/file-tools.ts';
import { enterPlanModeTool, exitPlanModeTool } from './tools/plan-mode.ts';
import { skillTool } from './tools/skill.ts';
import { todoListTool } from './tools/todo-list.ts';
import { fetchUrl, webSearchTool } from './tools/web.ts';
import { mergeChangesTool } from './merge/merge-tool.ts';
import { workflowTool } from './workflows/tool.ts';

/** MCP callers get these too. */
export const DELEGATION_TOOLS = [agentTool, agentSwarmTool, taskListTool, taskOutputTool, taskStopTool];

/** In the order in which a model is offered them. */
export const BUILTIN_TOOLS: readonly Tool[] = [
  ...fileTools,
  bash,
  webSearchTool,
  fetchUrl,
  skillTool,
  todoListTool,
  askUserQuestionTool,
  enterPlanModeTool,
  exitPlanModeTool,
  ...DELEGATION_TOOLS.map(forAgents),
  workflowTool,
  mergeChangesTool,
];

export const builtinTools: ToolSource = (turn) =>
  BUILTIN_TOOLS.filter(({ name, comesWith }) => isWhitelisted(turn, name, comesWith));
