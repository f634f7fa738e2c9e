/** The facts of a frame's opening tag. A value can end neither its quotes nor the tag, and an empty one is left out. */
export const attributes = (facts: Record<string, string | number | boolean | null>): string =>
  Object.entries(facts)
    .flatMap(([key, value]) => (value ? `${key}=${JSON.stringify(`${value}`)}` : []))
    .join(' ')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
