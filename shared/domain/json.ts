// Reading JSON whose shape is not guaranteed.

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const objectOf = (value: unknown): JsonObject => (isObject(value) ? value : {});
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const textOf = (value: unknown): string => (typeof value === 'string' ? value : '');

/** The value at a dotted path, such as `error.metadata.raw`. */
export const at = (value: unknown, path: string): unknown =>
  path.split('.').reduce((inner, key) => (inner as JsonObject | null | undefined)?.[key], value);

/** The first positive whole number at any of the paths. */
export const countAt = (value: unknown, paths: readonly string[]): number | undefined =>
  paths
    .map((path) => at(value, path))
    .find((found): found is number => Number.isSafeInteger(found) && Number(found) > 0);

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** JSON in which no string holds half a character, which strict servers refuse. */
export const wellFormedJson = (value: unknown): string =>
  JSON.stringify(value, (_, inner: unknown) => (typeof inner === 'string' ? inner.toWellFormed() : inner));

const FENCED = /^```[^\n]*\n([\s\S]*?)^```/gm;

/** The JSON of an answer. Models put it in a code fence however they are asked, so a single fence is unwrapped. */
export function jsonIn(answer: string): string {
  const [only, ...others] = answer.trim().matchAll(FENCED);
  return (only?.[1] !== undefined && others.length === 0 ? only[1] : answer).trim();
}
