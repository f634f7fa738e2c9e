/** Raised only by a change that an older peer would misread. New methods, fields and events need no new version. */
export const PROTOCOL_VERSION = 1;

/** The largest frame that the daemon accepts. */
export const MAX_FRAME_BYTES = 64 * 1024 * 1024;

/** About a million tokens. */
export const MAX_PROMPT_CHARS = 4_000_000;
