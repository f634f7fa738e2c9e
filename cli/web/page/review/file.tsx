import { useEffect, useState } from 'preact/hooks';
import { counted } from '../../../../shared/view/numbers.ts';
import { escapeControls } from '../../../../shared/view/text.ts';
import { useLoaded } from '../hooks.ts';
import { Problem } from '../parts.tsx';
import { Lines } from './lines.tsx';
import type { ListedFile, Part } from './listing.ts';
import { useNear } from './near.tsx';
import { Counts } from './parts.tsx';

/** A file with more changed lines starts folded. */
const OPEN_LINES = 1000;

interface Props {
  file: ListedFile;
  part: Part;
  on: string;
  /** What Fold all or Unfold all last asked for. */
  isFolded: boolean;
}

export function File({ file: { path, added, removed, agents }, part, on, isFolded }: Props) {
  const { ref, isNear } = useNear<HTMLElement>();
  const [choice, setChoice] = useState<boolean>();
  useEffect(() => setChoice(undefined), [isFolded]);
  const size = (added ?? 0) + (removed ?? 0);
  const isOpen = choice ?? (!isFolded && size <= OPEN_LINES);
  const { value: diff, error } = useLoaded(async () => {
    if (!isNear || !part.read) return undefined;
    const found = await part.read(path);
    if (!found) throw new Error('This file is no longer in the patch. Press Refresh.');
    return found;
  }, [isNear, part]);

  const name = escapeControls(path);
  const cut = name.lastIndexOf('/') + 1;
  const facts = [
    ...(diff?.facts ?? []),
    ...(added === null ? ['binary'] : []),
    ...(size > OPEN_LINES ? ['large'] : []),
  ];
  return (
    <article class="file" ref={ref} aria-label={name}>
      <button class="fold" aria-expanded={isOpen} onClick={() => setChoice(!isOpen)}>
        <span class="about">
          <code>
            <span class="dim">{name.slice(0, cut)}</span>
            <b>{name.slice(cut)}</b>
          </code>
          {facts.map((fact) => (
            <small class="tag">{escapeControls(fact)}</small>
          ))}
        </span>
        <Counts added={added ?? 0} removed={removed ?? 0} />
      </button>
      <Problem text={error} />
      {/* It holds about the room that the lines will take, so that the files below do not all count as near. */}
      {isOpen && !diff && !error && <div style={{ height: `${Math.min(size + 6, 40) * 20}px` }} />}
      {isOpen && diff && diff.lines.length > 0 && <Lines file={diff} on={on} agents={agents} />}
      {isOpen && diff?.isCut && added !== null && (
        <p class="rest warn">
          Only the first {counted(diff.lines.length, 'line')} can be shown here. <code>agentd diff {part.id}</code>{' '}
          prints them all.
        </p>
      )}
    </article>
  );
}
