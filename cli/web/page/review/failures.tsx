// What did not complete, why, and the button that runs it again.
import { type AgentRecord, isRunning } from '../../../../shared/domain/record.ts';
import { statusLabel } from '../../../../shared/view/status.ts';
import { printable } from '../../../../shared/view/text.ts';
import { allSteps } from '../../../../shared/view/workflow.ts';
import { Spans } from '../../render/text.tsx';
import { Button, useAction } from '../action.tsx';
import { CALLER } from '../connection.ts';
import { useStore } from '../hooks.ts';
import { doingOf, Mark, Problem } from '../parts.tsx';
import { Some, Who } from './parts.tsx';

export const hasStoppedShort = ({ status }: AgentRecord): boolean => status === 'failed' || status === 'killed';

/** How many members of a swarm, or steps of a workflow, would run again. */
export const failuresIn = ({ members, workflow }: AgentRecord): number =>
  members ? members.total - members.completed : workflow ? allSteps(workflow).failed : 0;

/** For a swarm, a workflow or an agent that has ended. */
export function Rerun({ record }: { record: AgentRecord }) {
  const { request } = useStore();
  const { run, doing, error } = useAction();
  const { id, workflow } = record;
  const count = failuresIn(record);
  if (isRunning(record) || (count === 0 && !hasStoppedShort(record))) return null;
  const rerun = () => request('resume', { id, caller: CALLER, retry: workflow && count > 0 });
  return (
    <div class="buttons">
      <Button isOff={Boolean(doing)} onPress={() => run('Starting…', rerun)}>
        {count > 0 ? `Re-run ${count} that did not complete` : 'Let it go on'}
      </Button>
      <Problem text={error} />
    </div>
  );
}

/** Members that failed for one reason stand together, above that reason in full. */
export function Reasons({ members, first }: { members: AgentRecord[]; first: number }) {
  const byReason = [...Map.groupBy(members, (member) => member.error ?? doingOf(member))];
  const row = (member: AgentRecord) => (
    <div class="line-up" key={member.id}>
      <Mark record={member} />
      <span class="name">
        <Who id={member.id} />
      </span>
      <small>
        <Spans line={statusLabel(member)} />
      </small>
    </div>
  );
  return (
    <Some
      items={byReason}
      first={first}
      draw={([reason, own]) => (
        <div class="reason" key={reason}>
          <Some items={own} first={first} draw={row} />
          {reason && <p>{printable(reason)}</p>}
        </div>
      )}
    />
  );
}
