import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { escapeControls, type Tone } from '../../../../shared/view/text.ts';
import { useStore } from '../hooks.ts';
import { titleOf } from '../parts.tsx';

export function Who({ id }: { id: string }) {
  const record = useStore().agents.get(id);
  return (
    <a href={`#${id}`} title={id}>
      {record ? titleOf(record) : id}
    </a>
  );
}

export const Notice = ({ tone, title, children }: { tone: Tone; title: string; children?: ComponentChildren }) => (
  <div class={`notice is-${tone}`}>
    <b>{title}</b>
    {children}
  </div>
);

/** The first few of a list, until a person asks for all. */
export function Some<Item>(props: { items: Item[]; first: number; draw: (item: Item) => ComponentChildren }) {
  const { items, first, draw } = props;
  const [isAll, setAll] = useState(false);
  return (
    <>
      {(isAll ? items : items.slice(0, first)).map(draw)}
      {items.length > first && (
        <button class="quiet more" onClick={() => setAll(!isAll)}>
          {isAll ? 'Show fewer' : `Show all ${items.length}`}
        </button>
      )}
    </>
  );
}

export const Paths = ({ paths }: { paths: string[] }) => (
  <div class="paths">
    <Some items={paths} first={8} draw={(path) => <code>{escapeControls(path)}</code>} />
  </div>
);

export const Counts = ({ added, removed }: { added: number; removed: number }) => (
  <small class="counts">
    {added > 0 && <span class="good">+{added}</span>} {removed > 0 && <span class="bad">−{removed}</span>}
  </small>
);
