import { useState } from 'preact/hooks';
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { isSwarm } from '../../../shared/domain/swarm.ts';
import { allSteps } from '../../../shared/view/workflow.ts';
import { useAction } from './action.tsx';
import { useStore } from './hooks.ts';
import { submitOnEnter } from './keys.ts';
import { CALLER } from './connection.ts';
import { Dialog, Form, Problem, titleOf } from './parts.tsx';

export function Controls({ record }: { record: AgentRecord }) {
  const { request } = useStore();
  const { run, error } = useAction();
  // Nothing that is under way holds up a kill.
  const killing = useAction();
  const [isAsking, setAsking] = useState(false);
  const { id, workflow } = record;
  const isPaused = record.activity === 'paused';
  const hasRest = isSwarm(record)
    ? record.members.completed < record.members.total
    : workflow && record.status !== 'completed';
  const resume = (retry?: true) => run('Resuming…', () => request('resume', { id, caller: CALLER, retry }));

  function kill(): void {
    setAsking(false);
    killing.run('Killing…', () => request('kill', { ids: [id] }));
  }

  return (
    <>
      {isRunning(record) && (
        <>
          <button
            aria-keyshortcuts="p"
            onClick={() => run('Pausing…', () => request(isPaused ? 'unpause' : 'pause', { id }))}
          >
            {isPaused ? 'Unpause' : 'Pause'}
          </button>
          <button class="bad" aria-keyshortcuts="x" onClick={() => setAsking(true)}>
            Kill
          </button>
        </>
      )}
      {!isRunning(record) && hasRest && (
        <button aria-keyshortcuts="m" data-deliberate onClick={() => resume()}>
          Resume the rest
        </button>
      )}
      {!isRunning(record) && workflow && allSteps(workflow).failed > 0 && (
        <button onClick={() => resume(true)}>Retry failed steps</button>
      )}
      <Problem text={killing.error ?? error} />
      {isAsking && (
        <Dialog title={`Kill ${id}?`} onClose={() => setAsking(false)}>
          <p>
            “{titleOf(record)}” ends, with its subagents and processes.
            {record.kind !== 'shell' && ' It can be resumed.'}
          </p>
          <footer>
            <button onClick={() => setAsking(false)}>Cancel</button>
            <button class="bad" autofocus onClick={kill}>
              Kill it
            </button>
          </footer>
        </Dialog>
      )}
    </>
  );
}

/** What was typed stays while a person looks at other agents. */
const unsent = new Map<string, string>();

/** A message for an agent that runs, or the prompt with which an ended one goes on. */
export function Composer({ record }: { record: AgentRecord }) {
  const { request } = useStore();
  const { run, doing, error } = useAction();
  const { id } = record;

  async function send(): Promise<void> {
    const text = unsent.get(id)?.trim() ?? '';
    if (isRunning(record)) await request('send', { id, text });
    else await request('resume', { id, caller: CALLER, prompt: text || undefined });
    unsent.delete(id);
  }

  return (
    <Form class="composer" onSend={() => run('Sending…', send)}>
      <Problem text={error} />
      <textarea
        rows={1}
        value={unsent.get(id) ?? ''}
        required={isRunning(record) || record.status === 'completed'}
        aria-label="Message"
        aria-keyshortcuts="m"
        placeholder={isRunning(record) ? 'A message for its next step' : 'A prompt to resume it with'}
        onInput={({ currentTarget }) => unsent.set(id, currentTarget.value)}
        onKeyDown={submitOnEnter}
      />
      <button aria-busy={Boolean(doing)}>{isRunning(record) ? 'Send' : 'Resume'}</button>
    </Form>
  );
}
