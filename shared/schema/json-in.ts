const FENCED = /^```[^\n]*\n([\s\S]*?)^```/gm;

/** The JSON of an answer. Models put it in a code fence however they are asked, so a single fence is unwrapped. */
export function jsonIn(answer: string): string {
  const [only, ...others] = answer.trim().matchAll(FENCED);
  return (only?.[1] !== undefined && others.length === 0 ? only[1] : answer).trim();
}
