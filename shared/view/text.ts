// Views say what to show as lines of spans. Each client paints them, so no view ever holds markup or an escape.

export type Tone = 'dim' | 'strong' | 'accent' | 'good' | 'warn' | 'bad' | 'keyword' | 'name';
export type Span = string | { text: string; tone: Tone };
export type Line = Span | Span[];

export const toned = (tone: Tone, text: string): Span => ({ text, tone });
export const dim = (text: string): Span => toned('dim', text);
export const strong = (text: string): Span => toned('strong', text);

export const spansOf = (line: Line): Span[] => (Array.isArray(line) ? line : [line]);
export const textOf = (span: Span): string => (typeof span === 'string' ? span : span.text);
export const plainText = (line: Line): string => spansOf(line).map(textOf).join('');
export const withText = (span: Span, text: string): Span => (typeof span === 'string' ? text : { ...span, text });

/** Whole sequences go first, so that a coloured log reads as text. What makes text safe is `CONTROLS`. */
// oxlint-disable-next-line no-control-regex
const SEQUENCES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))/g;

/** Control characters other than newline and tab, and those that reorder the text around them. */
export const CONTROLS = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** The text without anything that a terminal would obey. */
export const printable = (text: string): string => text.replace(SEQUENCES, '').replace(CONTROLS, '');

/** For what a person has to judge: dropping a sequence would hide what it encloses. */
export const escapeControls = (text: string): string =>
  text.replace(CONTROLS, (control) => `\\u{${control.charCodeAt(0).toString(16)}}`);

/** A Markdown code block. Its fence is longer than any run of backticks inside, so the text cannot end it. */
export function codeBlock(text: string, language = ''): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`;
}
