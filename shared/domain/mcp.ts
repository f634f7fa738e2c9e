export interface McpServerState {
  name: string;
  /** The file that declares it. */
  source: string;
  state: 'ready' | 'needs_login' | 'failed' | 'off';
  /** What is wrong, and the fix. */
  detail: string | null;
  /** `claimsReadOnly` is the server's word, and `readOnly` what permissions go by. */
  tools: { name: string; description: string; readOnly: boolean; claimsReadOnly: boolean }[];
}

export interface McpSurvey {
  servers: McpServerState[];
  /** Why files were passed over. */
  problems: string[];
}
