import { useMemo } from 'preact/hooks';
import { type CodeSpan, highlight } from '../../../shared/view/highlight.ts';

export const CodeSpans = ({ spans }: { spans: CodeSpan[] }) => (
  <>{spans.map(({ kind, text }) => (kind === 'plain' ? text : <span class={`code-${kind}`}>{text}</span>))}</>
);

/** A fenced block. `info` is what follows the opening fence. */
export function CodeBlock({ text, info = '' }: { text: string; info?: string }) {
  // A reply that streams in is drawn again and again, and only its last block changes.
  return useMemo(() => {
    const lines = highlight(text, /^\S*/.exec(info)?.[0] ?? '');
    return <pre>{lines.map((spans, place) => [place > 0 && '\n', <CodeSpans spans={spans} />])}</pre>;
  }, [text, info]);
}
