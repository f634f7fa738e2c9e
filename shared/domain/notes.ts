/** The tags in which agentd itself speaks to a model. */
const FRAME_TAG = /<(?=\s*\/?\s*(?:agentd_note|agent_result|swarm_result))/gi;

/** Makes text unable to open or close a frame. */
export const unframed = (text: string): string => text.replace(FRAME_TAG, '&lt;');

export const note = (text: string): string => `<agentd_note>\n${text}\n</agentd_note>`;

/** The facts of a frame's opening tag. A value can end neither its quotes nor the tag, and an empty one is left out. */
export const attributes = (facts: Record<string, string | number | boolean | null>): string =>
  Object.entries(facts)
    .flatMap(([key, value]) => (value ? `${key}=${JSON.stringify(`${value}`)}` : []))
    .join(' ')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
