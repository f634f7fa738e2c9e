export interface Candidate {
  value: string;
  about: string;
}

/** A key must not hang: what has not come by then is not offered. */
export const PATIENCE_MS = 3000;
