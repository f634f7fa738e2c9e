import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { isSwarm } from '../../../shared/domain/swarm.ts';
import { addCost, totalTokens } from '../../../shared/domain/usage.ts';
import type { Board } from '../../../shared/view/board.ts';
import { counted, formatCost } from '../../../shared/view/numbers.ts';
import { countAgents } from '../../../shared/view/totals.ts';
import { AgentView } from './agent.tsx';
import { learnHistory } from './history.ts';
import { useFrames, useLoaded, useMirror } from './hooks.ts';
import { KEYS, obeyKey } from './keys.ts';
import { NewTask } from './new-task.tsx';
import { Dialog, Problem } from './parts.tsx';
import { browseTo, goTo, useRoute } from './route.ts';
import { familyOf, rowsOf } from './rows.ts';
import { switchTheme } from './theme.ts';
import { Tree } from './tree.tsx';

export function App() {
  const mirror = useMirror();
  useFrames(mirror);
  const { id, panel } = useRoute();
  const [dialog, setDialog] = useState<'task' | 'keys' | null>(null);
  const history = useLoaded(() => learnHistory(mirror), []);
  const isKnown = !id || mirror.board.has(id);
  const lookUp = useLoaded(async () => isKnown || mirror.learn([await mirror.request('show', { id })]), [id, isKnown]);

  const [rows, now] = [rowsOf(mirror.board), Date.now()];
  const [family, first] = [familyOf(rows, id), rows[0]?.record.id];
  const agents = rows.map(({ record }) => record).filter((record) => !isSwarm(record));
  const asking = agents.filter(({ requests }) => requests.length > 0).map((record) => record.id);
  const nextAsking = asking[(asking.indexOf(id) + 1) % asking.length];

  useEffect(() => {
    if (!id && first && history.value) browseTo(first, '');
  }, [id, first, history]);
  useEffect(() => void (document.title = asking.length ? `(${asking.length}) agentd` : 'agentd'), [asking.length]);
  useLayoutEffect(() => {
    document.querySelector<HTMLElement>('[role=tree]')?.focus();
    addEventListener('keydown', obeyKey);
    return () => removeEventListener('keydown', obeyKey);
  }, []);

  return (
    <>
      <header>
        <img src="/page.svg" alt="" />
        <h1>agentd</h1>
        <span class="totals dim">{totalsOf(mirror.board, agents)}</span>
        <span class="warn" role="status">
          {!mirror.isConnected && 'Reconnecting… If the daemon or the page was stopped, run agentd web.'}
        </span>
        {nextAsking && (
          <button class="warn" aria-keyshortcuts="r" onClick={() => goTo(nextAsking)}>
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
      </header>
      <Tree rows={rows} id={id} panel={panel} now={now} />
      <main>
        <Problem text={history.error ?? history.value?.[0]} />
        {family[0] ? (
          <AgentView key={id} record={family[0].record} family={family} panel={panel} now={now} />
        ) : (
          <p class="empty">
            {lookUp.error ?? (history.value && !first && 'No agent has run yet. Press n to start a task.')}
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

function totalsOf(board: Board, agents: AgentRecord[]): string {
  const { running, queued, ended } = countAgents(board);
  const tokens = agents.reduce((sum, { usage }) => sum + totalTokens(usage), 0);
  const cost = agents.reduce<number | null>((sum, agent) => addCost(sum, agent.cost), null);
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
