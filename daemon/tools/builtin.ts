import { editTool } from '../../shared/tools/edit.ts';
import { globTool } from '../../shared/tools/glob.ts';
import { grepTool } from '../../shared/tools/grep.ts';
import { readTool } from '../../shared/tools/read.ts';
import { readMediaFileTool } from '../../shared/tools/read-media-file.ts';
import { writeTool } from '../../shared/tools/write.ts';
import { watchCommand } from '../workspace/shared-checkout/command-times.ts';
import { guardWrite } from '../workspace/shared-checkout/guard.ts';
import { agentTool } from './agent.ts';
import { agentSwarmTool } from './agent-swarm.ts';
import { askUserQuestionTool } from './ask-user-question.ts';
import { bash } from './bash.ts';
import { fetchUrl } from './fetch-url.ts';
import { mergeChangesTool } from './merge-changes.ts';
import { enterPlanModeTool, exitPlanModeTool } from './plan-mode.ts';
import { skillTool } from './skill.ts';
import { taskListTool, taskOutputTool, taskStopTool } from './tasks.ts';
import { todoListTool } from './todo-list.ts';
import { defineDaemonTool, type Tool } from './tool.ts';
import { webSearchTool } from './web-search.ts';

export const BUILTIN_TOOLS: readonly Tool[] = [
  readTool,
  { ...readMediaFileTool, offer: (turn) => (turn.model.vision ? {} : null) },
  globTool,
  grepTool,
  defineDaemonTool({ ...writeTool, watch: guardWrite }),
  defineDaemonTool({ ...editTool, watch: guardWrite }),
  defineDaemonTool({ ...bash, watch: (_args, { turn }) => watchCommand(turn) }),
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
