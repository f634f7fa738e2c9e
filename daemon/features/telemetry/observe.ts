// Reports the start and end of turns, requests and tool calls, for both metrics and traces.
import type { AgentEvent, Spend } from '../../../shared/domain/events.ts';
import { ModelError } from '../../gateway/contract.ts';
import type { Agent } from '../../journal/agent.ts';
import { modelRequests, type RequestBegun } from '../../runtime/model.ts';
import type { Services } from '../../runtime/turn.ts';

/** Each method is called at a start, and gives the function to call at the end. A `failure` is a short, fixed word. */
export interface Observer {
  /** `label` is an agent's type, or else the node's kind. */
  turn(agent: Agent, label: string): (failure: string | null) => void;
  request(agent: Agent): (failure: string | null, spend?: Spend) => void;
  call(agent: Agent, tool: string, index: number): (failure: string | null) => void;
  rateLimited?(agent: Agent): void;
}

/** Gives the function that stops observing. */
export function observe({ registry, tools }: Services, observer: Observer): () => void {
  const open = new Map<string, (failure: string | null) => void>();
  function end(key: string, failure: string | null): void {
    open.get(key)?.(failure);
    open.delete(key);
  }

  function onEvent(agent: Agent, event: AgentEvent): void {
    const { id, kind, type, reason } = agent.record;
    if (event.type === 'turn.started') open.set(id, observer.turn(agent, kind === 'agent' ? type : kind));
    else if (event.type === 'turn.ended') end(id, reason);
    else if (event.type === 'turn.rolled_back') end(id, 'not_started');
    else if (event.type === 'call.started') {
      // A model can make up any name, and each would be a new series.
      const isKnown = tools.some(({ name }) => name === event.name) || /^mcp__[\w-]{1,60}$/.test(event.name);
      open.set(`${id}/${event.index}`, observer.call(agent, isKnown ? event.name : 'other', event.index));
    } else if (event.type === 'message.tool')
      end(`${id}/${event.message.index}`, event.message.isError ? 'tool_error' : null);
    else if (event.type === 'activity' && event.activity === 'rate_limited') observer.rateLimited?.(agent);
  }

  function onRequest(message: unknown): void {
    const { agent, completing } = message as RequestBegun;
    const ended = observer.request(agent);
    completing.then(
      ({ spend }) => ended(null, spend),
      (error) => ended(error instanceof ModelError ? error.kind : 'cancelled'),
    );
  }

  registry.on('event', onEvent);
  modelRequests.subscribe(onRequest);
  return () => {
    registry.off('event', onEvent);
    modelRequests.unsubscribe(onRequest);
  };
}

export interface Exporter {
  stop(): Promise<void>;
  /** What is wrong with it now, for the user. */
  problem?: string;
}
