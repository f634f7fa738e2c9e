import type { Logger } from 'pino';
import type { AgentType } from '../../shared/domain/agent-type.ts';
import type { Isolation } from '../../shared/domain/record.ts';
import type { RemoteHost } from '../cluster/remote-host.ts';
import type { Config } from '../config/schema.ts';
import type { Skills } from '../config/skills/find.ts';
import type { Sources } from '../config/sources.ts';
import type { TurnHooks } from '../features/hooks/plugin.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { Registry } from '../journal/registry.ts';
import type { Host } from '../machine/hosts/host.ts';
import type { Requests } from './requests.ts';
import type { Slots } from './slots.ts';
import type { Tool, ToolSource } from './tool.ts';
import type { Turn } from './turn.ts';

/** The parts of one daemon. */
export interface Services {
  home: string;
  log: Logger;
  registry: Registry;
  gateway: Gateway;
  hosts: Record<Isolation, Host> & { remote: RemoteHost };
  slots: Slots;
  requests: Requests;
  tools: readonly Tool[];
  toolSources: readonly ToolSource[];
  /** By agent id, from a turn's start until its processes are gone. */
  turns: Map<string, Turn>;
  /** Programs that end when the daemon stops, and that it waits for then. */
  errands: Set<Promise<unknown>>;
  /** The variable that marks every process of this daemon. */
  markVariable: string;
  /** Aborted when the daemon stops. */
  closing: AbortSignal;
  /** Takes on the settings that hold for the whole daemon, and says which of them do not work. */
  configure(config: Config): Promise<string[]>;
}

/** What a client brought, shared by the tree that it started. It holds keys, so it stays in memory. */
export interface Setting {
  config: Config;
  env: Record<string, string>;
  /** `env` less the keys. */
  commandEnv: Record<string, string>;
  sources: Sources;
  /** Absent if there are none. */
  hooks?: (turn: Turn) => TurnHooks;
  skills: Skills;
  types: ReadonlyMap<string, AgentType>;
  /** Why agent files could not be loaded. */
  typeProblems: string[];
  /** What the user should hear of settings that do not work. */
  notes: string[];
  /** Those that the client runs itself. */
  programTools: Tool[];
}
