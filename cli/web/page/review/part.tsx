import { useMemo } from 'preact/hooks';
import { type AgentRecord, isRunning } from '../../../../shared/domain/record.ts';
import { statusLabel } from '../../../../shared/view/status.ts';
import { Spans } from '../../render/text.tsx';
import { Button } from '../action.tsx';
import { useLoaded, useStore } from '../hooks.ts';
import { Mark, Problem } from '../parts.tsx';
import type { Actions } from './actions.ts';
import { Check } from './check.tsx';
import { File } from './file.tsx';
import { lookAt, type Part } from './listing.ts';
import { Growing, useNear } from './near.tsx';
import { Who } from './parts.tsx';

interface Props {
  part: Part;
  reviewed: AgentRecord;
  /** It is all that the review shows, and the reviewed node's own. */
  isAlone: boolean;
  filter: string;
  isFolded: boolean;
  actions: Actions;
}

/** The files of one worktree under their owner's name, or those that are in place. */
export function PartView({ part: listed, reviewed, isAlone, filter, isFolded, actions }: Props) {
  const store = useStore();
  const { ref, isNear } = useNear<HTMLElement>();
  const { id, isUnmerged } = listed;
  const { value, error } = useLoaded(async () => {
    if (!isNear) return undefined;
    if (!store.agents.has(id)) store.add([await store.request('show', { id })]);
    return listed.read ? undefined : lookAt(store, listed, reviewed.id);
  }, [isNear, listed]);
  const part = listed.read ? listed : (value ?? listed);
  const files = useMemo(
    () => (
      <Growing
        items={part.files.filter(({ path }) => path.toLowerCase().includes(filter))}
        draw={(file) => <File key={file.path} file={file} part={part} on={reviewed.id} isFolded={isFolded} />}
      />
    ),
    [part, filter, isFolded],
  );

  const owner = store.agents.get(id);
  const isMembers = isUnmerged && id !== reviewed.id;
  const isOff = actions.isOff || actions.isLanding || (owner && isRunning(owner));
  return (
    <section class="part" ref={ref} aria-label={`Changes of ${id}`}>
      {!isAlone && (
        <div class="line-up owner">
          {isUnmerged && owner && <Mark record={owner} />}
          <h3 class="name">{isUnmerged ? <Who id={id} /> : 'Already in place'}</h3>
          {isUnmerged && owner && (
            <small>
              <Spans line={statusLabel(owner)} />
            </small>
          )}
          {isMembers && (
            <span class="buttons">
              <Button isOff={isOff} aria-label={`Merge ${id}`} onPress={() => actions.merge(id)}>
                Merge
              </Button>
              <Button isOff={isOff} aria-label={`Discard ${id}`} onPress={() => actions.ask('discard', id)}>
                Discard…
              </Button>
            </span>
          )}
        </div>
      )}
      {isMembers && owner && !isFolded && <Check record={owner} />}
      <Problem text={error} />
      {files}
    </section>
  );
}
