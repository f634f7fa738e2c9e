import type { ComponentChildren, HTMLAttributes } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { useRedraw } from './hooks.ts';

/** Rows are taller for a finger. */
const rowHeight = () => Number.parseFloat(getComputedStyle(document.documentElement).getPropertyValue('--row'));
const SPARE_ROWS = 8;

interface Props<Item> extends HTMLAttributes<HTMLDivElement> {
  items: Item[];
  draw: (item: Item) => ComponentChildren;
  /** The item that is scrolled into view whenever `key` changes. */
  reveal?: { key: string; index: number };
}

/** Draws only the rows that can be seen. */
export function LongList<Item>({ items, draw, reveal, ...attributes }: Props<Item>) {
  const box = useRef<HTMLDivElement>(null);
  const scrolled = useRef(0);
  const redraw = useRedraw();
  const rowPx = useMemo(rowHeight, [innerWidth]);
  useLayoutEffect(() => {
    if (!box.current || !reveal || reveal.index < 0) return;
    const [{ scrollTop, clientHeight }, top] = [box.current, reveal.index * rowPx];
    box.current.scrollTop = Math.min(top, Math.max(scrollTop, top + rowPx - clientHeight));
  }, [reveal?.key]);

  function onScroll(): void {
    scrolled.current = box.current?.scrollTop ?? 0;
    redraw();
  }

  const count = Math.ceil(innerHeight / rowPx) + 2 * SPARE_ROWS;
  const first = Math.max(0, Math.min(items.length - count, Math.floor(scrolled.current / rowPx) - SPARE_ROWS));
  return (
    <div class="long-list" ref={box} tabIndex={0} onScroll={onScroll} {...attributes}>
      <div role="none" style={{ height: `${items.length * rowPx}px`, paddingTop: `${first * rowPx}px` }}>
        {items.slice(first, first + count).map(draw)}
      </div>
    </div>
  );
}
