// Each tab keeps the token for itself, and a new tab gets it from one that is open. A cookie would go to every port of
// this machine, and local storage would keep the token for whichever program has this port next.
import type { Store } from '../../../shared/client/store.ts';

/** Only tabs of the same origin, port included, can hear it. A token is sent as text, and null asks for one. */
const tabs = new BroadcastChannel('token');

export const heldToken = (): string => sessionStorage.getItem('token') ?? '';

/** Moves a token out of the address bar, where a shared screen would show it, and puts `route` there. Tells whether there was one. */
export function takeToken(route = ''): boolean {
  const token = /^#token=([\w-]*)/.exec(location.hash)?.[1];
  if (token === undefined) return false;
  sessionStorage.setItem('token', token);
  history.replaceState(null, '', `/${route}`);
  return true;
}

/** Resolves once another tab has given a token other than the one held, which may be never. */
export function borrowToken(): Promise<void> {
  return new Promise((resolve) => {
    tabs.onmessage = ({ data }) => {
      if (typeof data !== 'string' || data === heldToken()) return;
      sessionStorage.setItem('token', data);
      resolve();
    };
    tabs.postMessage(null);
  });
}

/** Gives the token to tabs that wait for it or ask later, but only while the daemon accepts it. */
export function lendToken(store: Store): void {
  let wasConnected = false;
  function offerOnConnecting(): void {
    if (store.isConnected && !wasConnected) tabs.postMessage(heldToken());
    wasConnected = store.isConnected;
  }
  tabs.onmessage = ({ data }) => data === null && store.isConnected && tabs.postMessage(heldToken());
  store.subscribe(offerOnConnecting);
  offerOnConnecting();
}
