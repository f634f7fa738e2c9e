// The system's own browsers, started so that they ask nothing of any other machine.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium, firefox } from 'playwright-core';

/** The program that the variable names, or else the first of the names on the PATH. */
function find(variable: string, ...names: string[]): string {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const places = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const path = process.env[variable] || places.find((place) => existsSync(place));
  if (!path) throw new Error(`${names.join(' or ')} was not found. Install it, or give its path in ${variable}.`);
  return path;
}

export function launchChromium(): Promise<Browser> {
  const off = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map((name) => `--disable-${name}`);
  return chromium.launch({
    executablePath: find('CHROMIUM', 'chromium'),
    args: [...off, '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}

/** Over WebDriver BiDi, which needs no patched build. Playwright itself turns off updates and telemetry. */
export function launchFirefox(): Promise<Browser> {
  return firefox.launch({
    channel: 'moz-firefox',
    executablePath: find('FIREFOX', 'firefox-esr', 'firefox'),
    // Without it, a released Firefox ignores `services.settings.server`.
    env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: '1' },
    firefoxUserPrefs: {
      'browser.region.network.url': '',
      'dom.push.connection.enabled': false,
      'network.captive-portal-service.enabled': false,
      'network.dns.disabled': true,
      'network.proxy.type': 0,
      'network.trr.mode': 5,
      'services.settings.server': 'data:,#remote-settings-dummy/v1',
      // Spare processes only cost time on a busy machine.
      'dom.ipc.processPrelaunch.enabled': false,
    },
  });
}
