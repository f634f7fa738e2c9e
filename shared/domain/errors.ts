/** `usage`, `config` and `unknown` are the caller's to fix; the rest are not. */
const CODES = [
  'usage',
  'config',
  'unknown',
  'conflict',
  'refused',
  'version',
  'unavailable',
  'damaged',
  'internal',
] as const;
export type ErrorCode = (typeof CODES)[number];

/** An expected failure. Its message names the cause and the fix, and is shown without a stack. */
export class AgentdError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The code of a system error, such as `ENOENT`. */
export const errnoOf = (error: unknown): string | undefined => (error as { code?: string } | null)?.code;

/** By its code, since each bundle has a class of its own. */
export const codeOf = (error: unknown): ErrorCode => CODES.find((code) => code === errnoOf(error)) ?? 'internal';
