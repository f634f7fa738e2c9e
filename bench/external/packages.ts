// Where the real agents and their mock model are installed, and in which versions.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export const PACKAGES = {
  '@agentclientprotocol/claude-agent-acp': '0.117.1',
  '@agentclientprotocol/codex-acp': '2.14.1',
  '@google/gemini-cli': '0.72.0',
  '@moonshot-ai/kimi-code': '2.1.0',
  'opencode-ai': '1.19.5',
  '@copilotkit/aimock': '1.44.0',
};

export const FOLDER = resolve(process.env.AGENTS_FOLDER || join(homedir(), '.local/share/agentd-test-agents'));

/** It finds the agents, and in `node/` a newer Node for them. */
export const PATH = [join(FOLDER, 'node/bin'), join(FOLDER, 'node_modules/.bin'), process.env.PATH].join(':');

export const isInstalled = (): boolean =>
  Object.entries(PACKAGES).every(([name, version]) => {
    const file = join(FOLDER, 'node_modules', name, 'package.json');
    return existsSync(file) && JSON.parse(readFileSync(file, 'utf8')).version === version;
  });
