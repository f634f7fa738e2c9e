// What keys do to an agent. Each is bound to the record that was on the screen.
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { counted } from '../../../shared/view/numbers.ts';
import { dim, toned } from '../../../shared/view/text.ts';
import { CHANGE_KEYS } from './changes.ts';
import type { App } from './page.ts';
import { requestPage } from './request-page.ts';
import { detailsPage } from './text-pages.ts';

const AGENT_KEYS: Record<string, (app: App, record: AgentRecord) => void> = { x: kill, p: togglePause, m: message };

/** By agent. A message that could not be sent is offered again. */
const unsent = new Map<string, string>();

/** The keys that are of most use in its state. */
export const agentHints = (record: AgentRecord | undefined): [string, string][] =>
  Object.entries(
    record && !isRunning(record) ? { d: 'diff', M: 'merge', u: 'undo' } : { x: 'kill', p: 'pause', m: 'message' },
  );

export function runAgentKey(app: App, record: AgentRecord, key: string): void {
  const steer = AGENT_KEYS[key];
  if (key === 'i') app.open(detailsPage(app, record.id));
  else if (CHANGE_KEYS[key]) CHANGE_KEYS[key](app, record);
  else if (steer && isRunning(record)) steer(app, record);
  else if (steer)
    app.say(
      `${record.id} is not running.${record.kind === 'shell' ? '' : ` "agentd resume ${record.id}" continues it.`}`,
    );
}

/** Opens the oldest request of this agent, else of its descendants, else of any. */
export function openNextRequest(app: App, id: string | null): void {
  const { agents } = app.store;
  const below = new Set(agents.descendantsOf(id));
  const open = [...agents.values()].flatMap((record) =>
    record.requests.map((request) => ({
      request,
      distance: record.id === id ? 0 : below.has(record) ? 1 : 2,
    })),
  );
  const [next] = open.sort(
    (a, b) => a.distance - b.distance || Date.parse(a.request.createdAt) - Date.parse(b.request.createdAt),
  );
  if (next) app.open(requestPage(app, next.request));
  else app.say('Nothing is waiting for you.');
}

function kill(app: App, { id }: AgentRecord): void {
  const below = app.store.agents.descendantsOf(id).filter(isRunning).length;
  const killWith = (force: boolean) => () => {
    app.say(dim(`Killing ${id}…`));
    const killing = app.store.request('kill', { ids: [id], force });
    app.report(killing.then(({ killed }) => (killed.length ? `Killed ${id}.` : `${id} had already ended.`)));
  };
  const question = `Kill ${id}${below ? ` and ${counted(below, 'agent')} under it` : ''}?`;
  app.confirm([toned('warn', question), '  y yes  f at once  n no'], { y: killWith(false), f: killWith(true) });
}

function togglePause(app: App, { id, activity }: AgentRecord): void {
  const [method, done] =
    activity === 'paused'
      ? (['unpause', `${id} goes on.`] as const)
      : (['pause', `Paused ${id}. p lets it go on.`] as const);
  app.report(app.store.request(method, { id }).then(() => done));
}

function message(app: App, record: AgentRecord): void {
  const { id } = record;
  if (record.kind === 'shell') return app.say(`${id} is a command, and takes no message.`);
  if (record.kind !== 'agent') return app.say(`${id} is a ${record.kind}. Send the message to one of its members.`);
  app.ask({
    label: `To ${id}:`,
    text: unsent.get(id),
    async submit(text) {
      unsent.set(id, text);
      if (text.trim()) await app.store.request('send', { id, text });
      unsent.delete(id);
      return text.trim() && `${id} will see the message at its next step.`;
    },
  });
}
