export interface Question {
  question: string;
  options: { label: string; description?: string }[];
  multiSelect: boolean;
}

/** What a person sees of a call in order to judge it. */
export interface Preview {
  /** The whole command, the diff, or the arguments. */
  detail: string;
  /** Absent for plain text. A `diff` is a unified diff; a `patch` marks its lines alike, but has other headers. */
  format?: 'diff' | 'patch';
}

/** What an agent needs a person for. */
export type Asking =
  | (Preview & {
      kind: 'permission';
      tool: string;
      why: string;
      /** The allow rules that would have let it through. */
      rules: string[];
      /** What a person is offered in their place, where that differs: a command's prefix, or a file's folder. */
      similar?: string[];
      /** The folder of the project for which the rules can be saved, if they can. */
      project?: string;
    })
  | { kind: 'question'; questions: Question[] }
  | { kind: 'plan'; detail: string };

/** It stays open, for any client to answer, until it is answered or its agent ends. */
export type Request = Asking & {
  id: string;
  agentId: string;
  /** The agent's type and task, in a few words. */
  asker?: string;
  summary: string;
  createdAt: string;
};

export type Permission = Extract<Request, { kind: 'permission' }>;

export type Answer =
  /**
   * With `always`, the request's `rules` hold for the rest of the session, and with `save` for later ones.
   * With `similar`, its `similar` rules take their place.
   */
  | { verdict: 'approved'; always?: boolean; save?: boolean; similar?: boolean }
  | { verdict: 'denied'; reason?: string }
  | { verdict: 'answered'; answers: string[] };

/** A request is withdrawn when a change of mode or rules has settled it. */
export type Decision = Answer | { verdict: 'withdrawn' };

/** A call, or a connection, that was not let through. */
export interface DeniedCall {
  agentId: string;
  tool: string;
  summary: string;
  /** `unattended`: it needed a person, and there was none. `policy`: a deny rule, or a restriction such as plan mode. */
  by: 'user' | 'unattended' | 'policy' | 'hook';
  /** The allow rules that would let it through. Empty if none would. */
  rules: string[];
}

/** An allow rule that a person saved with an approval. Without a `project`, it holds in every one. */
export interface SavedRule {
  rule: string;
  project: string | null;
}

/** Only a rule on a host means the same in every project. */
export const isAboutHost = (request: Request): boolean => request.kind === 'permission' && request.tool === 'Network';

export const canBeSaved = (request: Request): boolean =>
  isAboutHost(request) || (request.kind === 'permission' && request.project !== undefined);

/** The rules that an answer of `always` or `save` adds. */
export const rulesAdded = (request: Permission, { similar }: { similar?: boolean }): string[] =>
  (similar && request.similar) || request.rules;

/** Options are picked by their numbers, unless the answer is itself an option, as a number can be. */
export function spellOut({ options }: Question, answer: string): string {
  const labels = answer
    .trim()
    .split(/[\s,]+/)
    .map((word) => (/^\d$/.test(word) ? options[Number(word) - 1]?.label : undefined));
  return labels.every(Boolean) && !options.some(({ label }) => label === answer.trim()) ? labels.join(', ') : answer;
}
