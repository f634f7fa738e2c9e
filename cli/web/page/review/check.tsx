import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { describeCheck } from '../../../../shared/domain/check.ts';
import { type AgentRecord, isRunning } from '../../../../shared/domain/record.ts';
import { counted } from '../../../../shared/view/numbers.ts';
import { printable, type Tone } from '../../../../shared/view/text.ts';
import { useLoaded, useStore } from '../hooks.ts';
import { Problem } from '../parts.tsx';
import { factsOf } from './listing.ts';

function stateOf(record: AgentRecord): [Tone, string] {
  if (record.verified?.passed) return ['good', 'Check passed'];
  if (record.activity === 'verifying') return ['accent', 'Check is running'];
  if (isRunning(record)) return ['dim', 'Check has not passed yet'];
  return record.reason === 'verify' ? ['bad', 'Check failed'] : ['warn', 'Not checked'];
}

/** How a node's check stands. It unfolds to what the latest try printed. */
export function Check({ record }: { record: AgentRecord }) {
  const store = useStore();
  const [choice, setChoice] = useState<boolean>();
  const [tone, title] = stateOf(record);
  const isOpen = choice ?? tone === 'bad';
  const { verified } = record;
  const { value, error } = useLoaded(
    async () => (isOpen && verified ? factsOf(store, record.id) : undefined),
    [isOpen, title, verified?.tries],
  );
  if (!verified) return null;
  return (
    <div class={`check is-${tone}`}>
      <button class="fold" aria-expanded={isOpen} onClick={() => setChoice(!isOpen)}>
        <b>{title}</b>
        <code class="name">{printable(describeCheck(verified))}</code>
        {verified.tries > 1 && <small>{counted(verified.tries, 'try', 'tries')}</small>}
      </button>
      <Problem text={error} />
      {isOpen && value && <Output text={value.checkOutput || 'There is no output.'} />}
    </div>
  );
}

/** It opens at its end, where a check sums up. */
export function Output({ text }: { text: string }) {
  const box = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => box.current?.scrollTo(0, box.current.scrollHeight), [text]);
  return (
    <pre class="printed" ref={box} tabIndex={0}>
      {printable(text).trim()}
    </pre>
  );
}
