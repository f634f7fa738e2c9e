import { useRef } from 'preact/hooks';
import type { AgentRecord } from '../../../../shared/domain/record.ts';
import { isKept } from '../../../../shared/domain/workspace.ts';
import { counted } from '../../../../shared/view/numbers.ts';
import { printable } from '../../../../shared/view/text.ts';
import { Button } from '../action.tsx';
import { useLoaded, useStore } from '../hooks.ts';
import { Dialog, fieldOf, Form, Problem, titleOf } from '../parts.tsx';
import type { Actions } from './actions.ts';
import { dropDraft, useDrafts } from './drafts.ts';
import { listingOf } from './listing.ts';
import { Paths, Some, Who } from './parts.tsx';

interface Props {
  record: AgentRecord;
  actions: Actions;
}

export function CommitDialog({ record, actions, check }: Props & { check: string }) {
  const footer = useRef<HTMLElement>(null);
  function start(data: FormData): void {
    const [verify, branch] = ['verify', 'branch'].map((name) => fieldOf(data, name) || undefined);
    actions.commit({ id: record.id, verify, branch, repair: data.has('repair') ? 1 : 0 });
  }
  return (
    <Dialog title="Merge as commits" onClose={actions.cancel}>
      <Form class="asking" onSend={start}>
        <p>
          Each agent's work becomes one commit. What conflicts or fails the check is left out, and keeps its worktree.
          Your uncommitted work stays uncommitted.
        </p>
        <label>
          Check that each commit must pass
          <input
            name="verify"
            defaultValue={actions.lastPlan?.verify ?? check}
            placeholder="None"
            spellcheck={false}
            autocapitalize="off"
          />
        </label>
        <label>
          Branch
          <input
            name="branch"
            defaultValue={actions.lastPlan?.branch}
            placeholder="The current one"
            spellcheck={false}
            autocapitalize="off"
          />
        </label>
        <label class="tick-box">
          <input type="checkbox" name="repair" defaultChecked={actions.question?.kind === 'repair'} />
          Send what conflicts or fails back to its agent, once
        </label>
        <footer ref={footer}>
          <Button onPress={actions.cancel}>Cancel</Button>
          <Button class="primary" onPress={() => footer.current?.closest('form')?.requestSubmit()}>
            Start
          </Button>
          {/* Lets Enter in a field send the form. */}
          <button hidden />
        </footer>
      </Form>
    </Dialog>
  );
}

export function DiscardDialog({ record, actions }: Props) {
  const store = useStore();
  const { value: listing, error } = useLoaded(() => listingOf(store, record.id), []);
  const below = store.agents.descendantsOf(record.id);
  const ids = new Set([record, ...below].map(({ id }) => id));
  const drafts = useDrafts().filter(({ to, text }) => ids.has(to) && text.trim());
  const pathsOf = (isUnmerged: boolean) => [
    ...new Set(
      listing?.parts.flatMap((part) => (part.isUnmerged === isUnmerged ? part.files.map(({ path }) => path) : [])),
    ),
  ];
  const [lost, staying] = [pathsOf(true), pathsOf(false)];
  const listed = new Set(listing?.parts.map(({ id }) => id));
  const further = below.filter(({ id, worktree }) => listing && isKept(worktree) && !listed.has(id));
  return (
    <Dialog title={`Discard ${record.id}?`} onClose={actions.cancel}>
      <div class="asking">
        <p>This deletes “{titleOf(record)}” for good. You lose:</p>
        <ul>
          <li>
            {listing ? `Its unmerged changes to ${counted(lost.length, 'file')}` : 'Its unmerged changes'}
            <Paths paths={lost} />
          </li>
          {further.length > 0 && (
            <li>
              The unmerged work of these, which this review does not show:
              <Some
                items={further}
                first={5}
                draw={({ id }) => (
                  <div>
                    <Who id={id} />
                  </div>
                )}
              />
            </li>
          )}
          {listing?.canRedo && <li>The changes that you have undone. Redo can no longer bring them back.</li>}
          <li>
            Its transcript and its worktree, with any branch, stash or ignored file there
            {below.length > 0 && `, and the same of ${counted(below.length, 'agent')} below it`}. It cannot be resumed.
          </li>
          {staying.length > 0 && (
            <li>The undo of its changes to {counted(staying.length, 'file')} that are already in place. Those stay.</li>
          )}
          {drafts.length > 0 && <li>{counted(drafts.length, 'comment')} that you have not sent.</li>}
        </ul>
        {listing?.notes.map((note) => (
          <small>{printable(note)}</small>
        ))}
        <Problem text={error} />
        <footer>
          <Button autofocus onPress={actions.cancel}>
            Keep it
          </Button>
          <Button
            class="danger"
            isOff={!listing && !error}
            onPress={() => actions.discard(record.id, listing?.parts, () => drafts.forEach(dropDraft))}
          >
            Discard for good
          </Button>
        </footer>
      </div>
    </Dialog>
  );
}
