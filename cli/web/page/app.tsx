import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { isSwarm } from '../../../shared/domain/swarm.ts';
import { addCost, totalTokens } from '../../../shared/domain/usage.ts';
import type { AgentMap } from '../../../shared/view/agents.ts';
import { counted, formatCost } from '../../../shared/view/numbers.ts';
import { AgentView } from './agent.tsx';
import { browseTo, goTo, useFrames, useLoaded, useRoute, useStore } from './hooks.ts';
import { handleKey, KEYS } from './keys.ts';
import { NewTask } from './new-task.tsx';
import { Dialog, Problem } from './parts.tsx';
import { rowsOf, subtreeOf } from './rows.ts';
import { Tree } from './tree.tsx';

export function App() {
  const store = useStore();
  useFrames(store);
  const { id, panel } = useRoute();
  const [dialog, setDialog] = useState<'task' | 'keys' | null>(null);
  const [isTreeOpen, setTreeOpen] = useState(false);
  const ended = useLoaded(() => store.loadEnded(), []);
  const isKnown = !id || store.agents.has(id);
  const lookUp = useLoaded(async () => isKnown || store.add([await store.request('show', { id })]), [id, isKnown]);

  const [rows, now] = [rowsOf(store.agents), Date.now()];
  const [subtree, first] = [subtreeOf(rows, id), rows[0]?.record.id];
  const records = rows.map(({ record }) => record).filter((record) => !isSwarm(record));
  const asking = records.filter(({ requests }) => requests.length > 0).map((record) => record.id);
  const nextAsking = asking[(asking.indexOf(id) + 1) % asking.length];

  useEffect(() => {
    if (!id && first && ended.value) browseTo(first, '');
  }, [id, first, ended]);
  useLayoutEffect(() => setTreeOpen(false), [id]);
  useEffect(() => void (document.title = asking.length ? `(${asking.length}) agentd` : 'agentd'), [asking.length]);
  useLayoutEffect(() => {
    document.querySelector<HTMLElement>('[role=tree]')?.focus();
    addEventListener('keydown', handleKey);
    return () => removeEventListener('keydown', handleKey);
  }, []);

  return (
    <>
      <header>
        <button class="agents" aria-expanded={isTreeOpen} onClick={() => setTreeOpen(!isTreeOpen)}>
          Agents
        </button>
        <img src="/page.svg" alt="" />
        <h1>agentd</h1>
        <span class="totals dim">{totalsOf(store.agents, records)}</span>
        {nextAsking && (
          <button
            class="warn"
            aria-keyshortcuts="r"
            onClick={() => {
              goTo(nextAsking);
              setTreeOpen(false);
            }}
          >
            {counted(asking.length, 'needs you', 'need you')}
          </button>
        )}
        <button class="quiet" onClick={switchTheme}>
          Theme
        </button>
        <button class="quiet" aria-keyshortcuts="?" onClick={() => setDialog('keys')}>
          Keys
        </button>
        <button class="primary" aria-keyshortcuts="n" onClick={() => setDialog('task')}>
          New task
        </button>
        <p class="outage warn" role="status">
          {!store.isConnected && 'Reconnecting… If the daemon or the page was stopped, run agentd web.'}
        </p>
      </header>
      <Tree rows={rows} id={id} panel={panel} now={now} isOpen={isTreeOpen} onChosen={() => setTreeOpen(false)} />
      <main>
        <Problem text={ended.error ?? ended.value?.problems[0]} />
        {subtree[0] ? (
          <AgentView key={id} record={subtree[0].record} subtree={subtree} panel={panel} now={now} />
        ) : (
          <p class="empty">
            {lookUp.error ?? (ended.value && !first && 'No agent has run yet. Start one with New task, or press n.')}
          </p>
        )}
      </main>
      {dialog === 'task' && <NewTask onClose={() => setDialog(null)} />}
      {dialog === 'keys' && (
        <Dialog title="Keys" onClose={() => setDialog(null)}>
          <dl class="facts">
            {KEYS.map(([keys, meaning]) => (
              <>
                <dt>
                  <kbd>{keys}</kbd>
                </dt>
                <dd>{meaning}</dd>
              </>
            ))}
          </dl>
          <footer>
            <button onClick={() => setDialog(null)}>Close</button>
          </footer>
        </Dialog>
      )}
    </>
  );
}

function totalsOf(agents: AgentMap, records: AgentRecord[]): string {
  const { running, queued, ended } = agents.counts();
  const tokens = records.reduce((sum, { usage }) => sum + totalTokens(usage), 0);
  const cost = records.reduce<number | null>((sum, agent) => addCost(sum, agent.cost), null);
  return [
    `${running} running`,
    queued > 0 && `${queued} queued`,
    `${ended} ended`,
    counted(tokens, 'token'),
    cost !== null && `cost ${formatCost(cost)}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

/** The page follows the system until a person chooses. */
export function restoreTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem('theme') ?? '';
}

function switchTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (document.documentElement.style.colorScheme || system) === 'dark' ? 'light' : 'dark';
  localStorage.setItem('theme', next === system ? '' : next);
  restoreTheme();
}
