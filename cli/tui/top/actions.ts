// What keys do to an agent. Each is bound to the record that was on the screen.
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { isSwarm } from '../../../shared/domain/swarm.ts';
import { lineage } from '../../../shared/view/board.ts';
import { counted } from '../../../shared/view/numbers.ts';
import { dim, toned } from '../../../shared/view/text.ts';
import type { Desk } from './page.ts';
import { requestPage } from './request-page.ts';
import { detailsPage } from './text-pages.ts';

const STEERING: Record<string, (desk: Desk, record: AgentRecord) => void> = { x: kill, p: togglePause, m: message };

/** By agent. A message that could not be sent is offered again. */
const unsent = new Map<string, string>();

export function actOn(desk: Desk, record: AgentRecord, key: string): void {
  const steer = STEERING[key];
  if (key === 'i') desk.open(detailsPage(desk, record.id));
  else if (steer && isRunning(record)) steer(desk, record);
  else if (steer) desk.say(`${record.id} is not running. "agentd resume ${record.id}" continues it.`);
}

/** Opens the oldest request of this agent, else of its descendants, else of any. */
export function reviewNext(desk: Desk, id: string | null): void {
  const { board } = desk.mirror;
  const open = [...board.values()].flatMap(({ record }) =>
    record.requests.map((request) => ({
      request,
      distance: record.id === id ? 0 : isWithin(desk, record, id) ? 1 : 2,
    })),
  );
  const [next] = open.sort(
    (a, b) => a.distance - b.distance || Date.parse(a.request.createdAt) - Date.parse(b.request.createdAt),
  );
  if (next) desk.open(requestPage(desk, next.request));
  else desk.say('Nothing is waiting for you.');
}

const isWithin = ({ mirror }: Desk, record: AgentRecord, id: string | null): boolean =>
  lineage(mirror.board, record).some((one) => one.id === id);

function kill(desk: Desk, { id }: AgentRecord): void {
  const below = [...desk.mirror.board.values()].filter(
    ({ record }) => record.id !== id && isRunning(record) && isWithin(desk, record, id),
  ).length;
  const killWith = (force: boolean) => () => {
    desk.say(dim(`Killing ${id}…`));
    const killing = desk.mirror.request('kill', { ids: [id], force });
    desk.report(killing.then(({ killed }) => (killed.length ? `Killed ${id}.` : `${id} had already ended.`)));
  };
  const question = `Kill ${id}${below ? ` and ${counted(below, 'agent')} under it` : ''}?`;
  desk.confirm([toned('warn', question), '  y yes  f at once  n no'], { y: killWith(false), f: killWith(true) });
}

function togglePause(desk: Desk, { id, activity }: AgentRecord): void {
  const [method, done] =
    activity === 'paused'
      ? (['unpause', `${id} goes on.`] as const)
      : (['pause', `Paused ${id}. p lets it go on.`] as const);
  desk.report(desk.mirror.request(method, { id }).then(() => done));
}

function message(desk: Desk, record: AgentRecord): void {
  const { id } = record;
  if (isSwarm(record)) return desk.say(`${id} is a swarm. Send the message to one of its members.`);
  desk.ask({
    label: `To ${id}:`,
    text: unsent.get(id),
    async submit(text) {
      unsent.set(id, text);
      if (text.trim()) await desk.mirror.request('send', { id, text });
      unsent.delete(id);
      return text.trim() && `${id} will see the message at its next step.`;
    },
  });
}
