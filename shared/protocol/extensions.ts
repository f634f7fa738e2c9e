import type { Origin } from '../domain/agent-type.ts';

export interface SkillInfo {
  name: string;
  description: string;
  /** Its SKILL.md. */
  source: string;
  origin: Origin;
  /** False if its file keeps it from models. */
  offered: boolean;
  warnings: string[];
}

export interface Plugin {
  name: string;
  version: string;
  description: string;
  /** The folder or URL that it was added from. */
  from: string;
  agents: string[];
  skills: string[];
  workflows: string[];
  /** `scope` names the agent or the skill that declares a hook. */
  hooks: { event: string; matcher: string; command: string; args?: string[]; if?: string; scope?: string }[];
  servers: { name: string; settings: Record<string, unknown> }[];
  warnings: string[];
}

export interface McpServerState {
  name: string;
  /** The file that declares it. */
  source: string;
  state: 'ready' | 'needs_login' | 'failed' | 'off';
  /** What is wrong, and the fix. */
  detail: string | null;
  /** `claimsReadOnly` is the server's word, and `readOnly` what permissions go by. */
  tools: { name: string; description: string; readOnly: boolean; claimsReadOnly: boolean }[];
}

export interface McpSurvey {
  servers: McpServerState[];
  /** Why files were passed over. */
  problems: string[];
}
