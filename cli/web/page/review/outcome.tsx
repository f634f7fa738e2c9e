// What came of a merge, an undo or a redo, and what can be done about it.
import type { MergeResult } from '../../../../shared/domain/workspace.ts';
import { counted } from '../../../../shared/view/numbers.ts';
import { printable } from '../../../../shared/view/text.ts';
import { Button } from '../action.tsx';
import type { Actions, Outcome } from './actions.ts';
import { Output } from './check.tsx';
import { Notice, Paths, Some, Who } from './parts.tsx';

export function OutcomeView({ outcome, actions }: { outcome: Outcome; actions: Actions }) {
  if (outcome.kind === 'merge') return <Merged {...outcome} actions={actions} />;
  if (outcome.kind !== 'said') return <Reversed {...outcome} actions={actions} />;
  return (
    <Notice tone="accent" title={outcome.text}>
      <Some items={outcome.ids} first={5} draw={(id) => <Who id={id} />} />
    </Notice>
  );
}

function Merged({ id, result, actions }: Extract<Outcome, { kind: 'merge' }> & { actions: Actions }) {
  const { merged, files, conflicts, skipped } = result;
  if (merged.length === 0 && conflicts.length > 0)
    return (
      <Notice tone="bad" title="Nothing was merged, because of conflicts. Your files are as they were.">
        <LeftOut result={result} />
        <div class="buttons">
          <Button isOff={actions.isOff} onPress={() => actions.merge(id, true)}>
            Merge with conflict markers
          </Button>
          <Button isOff={actions.isOff} onPress={() => actions.ask('repair', id)}>
            Commit, and have the agents resolve them…
          </Button>
        </div>
      </Notice>
    );
  const title =
    merged.length === 0
      ? 'Nothing was merged.'
      : `Merged ${counted(files.length, 'file')} from ${counted(merged.length, 'agent')}, uncommitted.`;
  return (
    <Notice tone={merged.length > 0 && conflicts.length + skipped.length === 0 ? 'good' : 'warn'} title={title}>
      {conflicts.length > 0 && <p>These files now have conflict markers, for you to resolve.</p>}
      <LeftOut result={result} />
    </Notice>
  );
}

/** `excerpts` are what failed checks printed, by their files. */
export function LeftOut({ result, excerpts }: { result: MergeResult; excerpts?: Map<string, string> }) {
  const { conflicts, rejected, skipped, kept, saved, warnings } = result;
  const rows = [
    ...conflicts.map(({ id, files, reason }) => (
      <div>
        <Who id={id} /> conflicts in:
        <Paths paths={files} />
        {reason && <small>{printable(reason)}</small>}
      </div>
    )),
    ...rejected.map(({ id, reason, output = '' }) => (
      <div>
        <Who id={id} /> was rejected. {printable(reason)}
        {excerpts?.get(output) && <Output text={excerpts.get(output) ?? ''} />}
      </div>
    )),
    ...skipped
      .filter(({ status }) => status !== 'queued')
      .map(({ id, status }) => (
        <div>
          <Who id={id} /> was left out, since it did not complete ({status}).
        </div>
      )),
    ...[
      ...kept.map((path) => `${path} is a repository of its own, which cannot be merged, so its worktree is kept.`),
      ...saved.map((folder) => `Files that git ignores are not merged. They are in ${folder}.`),
      ...warnings,
    ].map((text) => <small>{printable(text)}</small>),
  ];
  return <Some items={rows} first={10} draw={(row) => row} />;
}

function Reversed({ kind, options, result, actions }: Extract<Outcome, { options: object }> & { actions: Actions }) {
  const { isApplied, files, refs, conflicts, unsure } = result;
  const notes = result.notes.map((note) => <small>{printable(note)}</small>);
  const again = (label: string, more: typeof options) => (
    <Button isOff={actions.isOff} onPress={() => actions.reverse(kind, { ...options, ...more })}>
      {label}
    </Button>
  );
  if (isApplied) {
    const what = `${counted(files.length, 'file')}${refs.length > 0 ? `, and in git ${refs.join(', ')}` : ''}`;
    return (
      <Notice
        tone={conflicts.length > 0 ? 'warn' : 'good'}
        title={printable(`${kind === 'undo' ? 'Took' : 'Brought'} back ${what}.`)}
      >
        {conflicts.length > 0 && <p>These files now have conflict markers, for you to resolve.</p>}
        <Paths paths={conflicts.length > 0 ? conflicts : files} />
        {notes}
      </Notice>
    );
  }
  if (conflicts.length + unsure.files.length === 0)
    return (
      <Notice tone="warn" title={`There is nothing to ${kind}.`}>
        {notes}
      </Notice>
    );
  return (
    <Notice tone="bad" title={`The ${kind} changed nothing.`}>
      {conflicts.length > 0 && (
        <div>
          These have changed since:
          <Paths paths={conflicts} />
        </div>
      )}
      {unsure.files.length > 0 && (
        <div>
          These changes may have been made by {[...unsure.agents, 'you'].join(' or ')}:
          <Paths paths={unsure.files} />
        </div>
      )}
      {notes}
      <div class="buttons">
        {conflicts.some((path) => path.startsWith('/')) &&
          !options.markers &&
          again('Go on with conflict markers', { markers: true })}
        {unsure.files.length > 0 && [
          again('Undo those too', { unsure: 'take' }),
          again('Leave those', { unsure: 'leave' }),
        ]}
      </div>
    </Notice>
  );
}
