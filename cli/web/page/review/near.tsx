// A review can have thousands of files, so only what is scrolled to is read and drawn.
import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';

/** Whether the element has come within a screen of the view. It stays true from then on. */
export function useNear<Type extends HTMLElement>() {
  const ref = useRef<Type>(null);
  const [isNear, setNear] = useState(false);
  useEffect(() => {
    if (!ref.current || isNear) return undefined;
    const observer = new IntersectionObserver((seen) => seen.some((each) => each.isIntersecting) && setNear(true), {
      root: ref.current.closest('.scrolls'),
      rootMargin: '100% 0px',
    });
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, [isNear]);
  return { ref, isNear };
}

const BATCH = 25;

/** A list that gets longer as its end comes near. */
export function Growing<Item>({ items, draw }: { items: Item[]; draw: (item: Item) => ComponentChildren }) {
  const [count, setCount] = useState(BATCH);
  return (
    <>
      {items.slice(0, count).map(draw)}
      {items.length > count && <End key={count} left={items.length - count} onNear={() => setCount(count + BATCH)} />}
    </>
  );
}

function End({ left, onNear }: { left: number; onNear: () => void }) {
  const { ref, isNear } = useNear<HTMLParagraphElement>();
  useEffect(() => {
    if (isNear) onNear();
  }, [isNear]);
  return (
    <p ref={ref} class="dim">
      {left} more…
    </p>
  );
}
