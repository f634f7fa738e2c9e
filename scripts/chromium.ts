import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

/** The one that CHROMIUM names, or else the first on the PATH. */
export function launchChromium(): Promise<Browser> {
  const places = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'chromium'));
  const executablePath = process.env.CHROMIUM || places.find((path) => existsSync(path));
  if (!executablePath) throw new Error('Chromium was not found. Install it, or give its path in CHROMIUM.');
  const args = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map((name) => `--disable-${name}`);
  return chromium.launch({ executablePath, args });
}
