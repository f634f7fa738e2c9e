import type { ToolCall, ToolResult } from '../../shared/domain/message.ts';
import type { AgentRecord, Outcome } from '../../shared/domain/record.ts';
import type { Request } from '../../shared/domain/request.ts';
import type { CallResult, Grant } from '../../shared/protocol/link.ts';
import type { Access } from '../../shared/tools/definition.ts';
import type { Replacement } from '../machine/sandbox/mounts.ts';

/** A call whose arguments have been checked. */
export interface CheckedCall extends Pick<ToolCall, 'id' | 'name'> {
  /** Its place in the reply. */
  index: number;
  args: Record<string, unknown>;
  access: Access[];
  /** Set for a command of agentd's own, which is in no reply and gets no message. See `runCommand`. */
  own?: { isUsers: boolean; isSetUp?: boolean; program?: ProgramCall };
}

/** An external agent's whole program counts as one command, from each prompt to its answer. */
export interface ProgramCall {
  /** How its sandbox differs from a command's, given the files that hold secrets. */
  view(secretFiles: string[]): Promise<View>;
  /** Of a change to that file at that time, or without them to the branches. */
  account(path?: string, time?: number): Account;
}

export interface View {
  hidden: string[];
  readOnly: string[];
  replaced: Replacement[];
}

/** What an external agent's reports say of a change. */
export interface Account {
  step: number;
  /** False if it had no call running, so that the change may be a person's. */
  isOwn: boolean;
}

/** Whether its calls are its work, which hooks see and checkpoints record. Other nodes at most run a check. */
export const makesCalls = ({ kind }: AgentRecord): boolean => kind === 'agent' || kind === 'shell';

export interface HowItRuns {
  isSandboxed: boolean;
  /** It may change files that its `access` does not name, as a command or another program's tool may. */
  mayWriteAnywhere: boolean;
}

export interface Objection {
  /** Why a person must approve the call. */
  ask?: string;
  /** The valid arguments that it is to have instead. Permissions judge these. */
  args?: CheckedCall['args'];
}

/** What is kept up while a call runs, such as a lock. */
export interface CallGuard {
  /** Added to what the worker is told. */
  grant?: Partial<Grant>;
  /** Amends the result. */
  finish?(result: CallResult): CallResult;
  /** Called once the result is in the journal, or when the turn ends without one. It may be called twice. */
  release?(): void;
}

/**
 * A feature's part in one turn of an agent. The methods are listed in the order in which a turn reaches them. Plugins are
 * called in order up to `guardCall`, and in reverse from `afterCall` on.
 */
export interface TurnPlugin {
  /** It may change the agent's files behind the agent's back, so a runner's copy has to be refreshed. */
  readonly changesFiles?: boolean;
  /** Once it has entered: what the turn's commands get in place of the user's variables of these names. */
  readonly variables?: Record<string, string>;
  /** The turn has its slot, and no worker yet. Unless the turn has been stopped, an error rolls it back. */
  enter?(): Promise<void>;
  /** Another runner has taken over, with a fresh copy of the files. It must not reject. */
  afterHandover?(): Promise<void>;
  /** A person's message to the running agent. An `AgentdError` refuses it. */
  beforeMessage?(text: string): Promise<void>;
  /** Gives a note for the model. */
  beforeStep?(): Promise<string | undefined>;
  /** Only within a turn. For a compaction between turns, `api/conversation.ts` runs the hooks itself. */
  beforeCompaction?(): Promise<void>;
  /** Before permissions are checked. An `AgentdError` refuses the call. */
  beforeCall?(call: CheckedCall): Promise<Objection | undefined>;
  /** The agent has begun to wait for a person. */
  onRequest?(request: Request): void;
  /** The call is permitted and about to run. An `AgentdError` refuses it. */
  guardCall?(call: CheckedCall, how: HowItRuns): Promise<CallGuard | undefined>;
  /** Hooks, or agentd itself, are about to change files on the agent's behalf. It must not reject. */
  guardHooks?(): Promise<Pick<CallGuard, 'release'> | undefined>;
  /** A pause has just stopped its commands, or is about to let them go on. It may be told either twice, and must not reject. */
  setFrozen?(isFrozen: boolean): Promise<void>;
  /** The result is in the journal. */
  afterCall?(call: CheckedCall, result: ToolResult): void;
  /** An external agent has no call running, by its own account. None of its calls passes through here. */
  betweenReportedCalls?(): void;
  /** The agent has answered. True sends it back to work, and it should then be told why. An outcome ends the turn so. */
  beforeEnd?(): Promise<boolean | Outcome>;
  /** The turn's processes are gone. It is called even if `enter` failed or was never reached, and must not reject. */
  leave?(): Promise<void>;
  /** The end is in the journal. Nobody waits for what this starts. */
  afterEnd?(): void;
}
