import { type Mode, MODES } from '../../../shared/domain/record.ts';
import { useAction } from './action.tsx';
import { CALLER } from './connection.ts';
import { goTo, useLoaded, useStore } from './hooks.ts';
import { submitOnEnter } from './keys.ts';
import { Dialog, fieldOf, Form, Problem } from './parts.tsx';

/** The form as it was left, so that closing the dialog loses nothing. */
let draft = new FormData();

export function NewTask({ onClose }: { onClose: () => void }) {
  const { request } = useStore();
  const { run, doing, error } = useAction();
  const types = useLoaded(() => request('types', { caller: CALLER }), []);

  const kept = (name: string) => (draft.get(name) as string | null) ?? '';
  // Until the types have come, or a quick Start would send another than the one that was chosen.
  const offered = types.value?.types ?? [{ name: kept('type'), description: '' }];

  async function start(data: FormData): Promise<void> {
    const chosen = (name: string) => fieldOf(data, name) || undefined;
    const options = {
      type: chosen('type'),
      model: chosen('model'),
      mode: chosen('mode') as Mode | undefined,
      worktree: data.has('worktree') || undefined,
      plan: data.has('plan') || undefined,
    };
    const { id } = await request('run', { caller: CALLER, prompt: fieldOf(data, 'prompt'), options });
    draft = new FormData();
    onClose();
    goTo(id);
  }

  return (
    <Dialog title="New task" onClose={onClose}>
      <Form onEdit={(data) => (draft = data)} onSend={(data) => run('Starting…', () => start(data))}>
        <textarea
          name="prompt"
          value={kept('prompt')}
          rows={6}
          required
          autofocus
          aria-label="Task"
          placeholder="What should it do?"
          onKeyDown={submitOnEnter}
        />
        <div class="fields">
          <label>
            Type
            <select name="type" value={kept('type')}>
              <option value="">agent</option>
              {offered.map(
                ({ name, description }) => name && name !== 'agent' && <option title={description}>{name}</option>,
              )}
            </select>
          </label>
          <label>
            Permissions
            <select name="mode" value={kept('mode')}>
              <option value="">default</option>
              {MODES.map((mode) => (
                <option>{mode}</option>
              ))}
            </select>
          </label>
          <label>
            Model
            <input name="model" value={kept('model')} placeholder="default" />
          </label>
        </div>
        <div class="checks">
          <label>
            <input type="checkbox" name="plan" checked={draft.has('plan')} /> Plan first
          </label>
          <label>
            <input type="checkbox" name="worktree" checked={draft.has('worktree')} /> In a worktree
          </label>
        </div>
        <Problem text={error ?? types.error} />
        <footer>
          <small>
            It runs where <code>agentd web</code> was last run.
          </small>
          <button type="button" onClick={onClose}>
            Close
          </button>
          <button class="primary" aria-busy={Boolean(doing)}>
            Start
          </button>
        </footer>
      </Form>
    </Dialog>
  );
}
