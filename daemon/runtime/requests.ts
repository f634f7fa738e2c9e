import { EventEmitter } from 'node:events';
import { AgentdError } from '../../shared/domain/errors.ts';
import { type Asking, canBeSaved, type Decision, type Request, rulesAdded } from '../../shared/domain/request.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { taskOf } from '../../shared/view/swarm.ts';
import type { Agent } from '../journal/agent.ts';
import { drawId } from '../journal/id-index.ts';

interface Open {
  request: Request;
  agent: Agent;
  /** The ids of the trees that it is in. */
  roots: string[];
  settle: (decision: Decision) => void;
  /** Whether mode and rules now decide it without a person. */
  isMoot?: () => Promise<boolean>;
}

/** What agents are waiting for a person to answer. None belongs to a client, so any client can answer any. */
export class Requests extends EventEmitter<{ change: [] }> {
  readonly #open = new Map<string, Open>();

  constructor() {
    super();
    this.setMaxListeners(0);
  }

  /** Those of one tree, or of all. */
  within(root: string | undefined): Request[] {
    const isWithin = ({ roots }: Open) => !root || roots.includes(root);
    return [...this.#open.values()].filter(isWithin).map(({ request }) => request);
  }

  /** The request is dropped, and `decided` rejects, once the signal is aborted. */
  open(
    { agent, signal, lineage }: { agent: Agent; signal: AbortSignal; lineage: { agent: Agent }[] },
    asking: Asking,
    summary: string,
    isMoot?: Open['isMoot'],
  ): { request: Request; decided: Promise<Decision> } {
    signal.throwIfAborted();
    const request = {
      id: drawId('request'),
      agentId: agent.id,
      asker: oneLine(`${agent.record.type}: ${taskOf(agent.record)}`, 60),
      summary,
      createdAt: new Date().toISOString(),
      ...asking,
    };
    const decided = new Promise<Decision>((resolve, reject) => {
      const onAbort = () => this.#drop(request.id) && reject(signal.reason);
      signal.addEventListener('abort', onAbort, { once: true });
      const settle = (decision: Decision) => {
        signal.removeEventListener('abort', onAbort);
        resolve(decision);
      };
      const roots = [...agent.lineage, ...lineage.map((turn) => turn.agent)].map(({ id }) => id);
      this.#open.set(request.id, { request, agent, roots, settle, isMoot });
    });
    agent.write({ type: 'request.opened', request });
    this.emit('change');
    return { request, decided };
  }

  /** `prefix` begins the id of a request, or of an agent with just one. */
  decide(prefix: string, decision: Decision): Request {
    const open = this.#find(prefix.trim().toLowerCase());
    const { request, agent } = open;
    if (decision.verdict !== 'denied' && (decision.verdict === 'answered') !== (request.kind === 'question')) {
      const fix =
        request.kind === 'question'
          ? `is a question. Use: agentd answer ${request.id} TEXT`
          : 'is no question. Use approve or deny.';
      throw new AgentdError('usage', `${request.id} ${fix}`);
    }
    if (decision.verdict === 'approved' && decision.save && !canBeSaved(request))
      throw new AgentdError(
        'usage',
        `${request.id} cannot be saved: either no saved rule would settle it, or its rule holds a secret. Approve it without --save.`,
      );
    this.#close(open, decision);
    if (decision.verdict === 'approved' && decision.always && request.kind === 'permission') {
      const added = rulesAdded(request, decision);
      // A wildcard covers calls that the person has not seen, so it gives way to their ask rules.
      const similar = decision.similar ? added.filter((rule) => /(?<!\\)\*/.test(rule)) : [];
      const allow = added.filter((rule) => !similar.includes(rule));
      agent.lineage.at(-1)?.write({ type: 'permissions.changed', allow, ...(similar.length > 0 && { similar }) });
    }
    return request;
  }

  /** After a change of mode or rules, so that nobody is asked what has just been settled. */
  async reconsider(): Promise<void> {
    for (const open of Array.from(this.#open.values())) {
      if (await open.isMoot?.()) this.#close(open, { verdict: 'withdrawn' });
    }
  }

  #close({ request: { id }, agent, settle }: Open, decision: Decision): void {
    if (!this.#drop(id)) return;
    agent.write({ type: 'request.closed', id, decision });
    settle(decision);
  }

  #drop(id: string): boolean {
    const wasOpen = this.#open.delete(id);
    if (wasOpen) this.emit('change');
    return wasOpen;
  }

  #find(prefix: string): Open {
    const matches = [...this.#open.values()].filter(
      ({ request }) => prefix && [request.id, request.agentId].some((id) => id.startsWith(prefix)),
    );
    const [only] = matches;
    if (only && matches.length === 1) return only;
    const cause = only
      ? `"${prefix}" fits ${matches.length} requests`
      : `No open request has the id "${oneLine(prefix, 40)}": it may have been answered`;
    throw new AgentdError('unknown', `${cause}. \`agentd approvals\` lists them.`);
  }
}
