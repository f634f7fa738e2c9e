import { createContext } from 'preact';
import { useContext, useEffect, useReducer, useState } from 'preact/hooks';
import type { Store } from '../../../shared/client/store.ts';
import { messageOf } from '../../../shared/domain/errors.ts';

const FRAME_MS = 100;

export const StoreContext = createContext(undefined as unknown as Store);
export const useStore = (): Store => useContext(StoreContext);

export const useRedraw = (): (() => void) => useReducer<number, void>((count) => count + 1, 0)[1];

/** Draws again after events, however many come, and each second for the clocks. */
export function useFrames(store: Store): void {
  const redraw = useRedraw();
  useEffect(() => {
    let due: number | undefined;
    function ask(): void {
      due ??= setTimeout(() => {
        due = undefined;
        redraw();
      }, FRAME_MS);
    }
    const clock = setInterval(ask, 1000);
    const unsubscribe = store.subscribe(ask);
    addEventListener('resize', ask);
    ask();
    return () => {
      removeEventListener('resize', ask);
      unsubscribe();
      clearInterval(clock);
    };
  }, [store]);
}

/** The latest answer of `load`, which is called again when `inputs` change or the daemon is back. */
export function useLoaded<T>(load: () => Promise<T>, inputs: unknown[]): { value?: T; error?: string } {
  const [state, setState] = useState({});
  const { isConnected } = useStore();
  useEffect(() => {
    let isCurrent = true;
    if (isConnected) {
      load().then(
        (value) => isCurrent && setState({ value }),
        (error) => isCurrent && setState({ error: messageOf(error) }),
      );
    }
    return () => void (isCurrent = false);
  }, [isConnected, ...inputs]);
  return state;
}

/** A node's conversation, which is kept up to date while the component is shown. */
export function useConversation(id: string) {
  const store = useStore();
  useEffect(() => () => store.unfollow(id), []);
  return useLoaded(() => store.follow(id), []);
}

/** The fragment names the chosen agent and panel, as in #a3f9c1d20/timeline, so that Back and Reload work. */
export function useRoute(): { id: string; panel: string } {
  const redraw = useRedraw();
  useEffect(() => {
    addEventListener('hashchange', redraw);
    return () => removeEventListener('hashchange', redraw);
  }, []);
  const [, id = '', panel = ''] = /^#([a-z][0-9a-f]{8})(?:\/(\w+))?$/.exec(location.hash) ?? [];
  // The panel's earlier name, which bookmarks may have.
  return { id, panel: panel === 'tokens' ? 'cost' : panel };
}

export const addressOf = (id: string, panel: string): string => (panel ? `#${id}/${panel}` : `#${id}`);

/** Browsing with keys would bury the history. */
export const browseTo = (id: string, panel: string): void => location.replace(addressOf(id, panel));

export const goTo = (id: string): void => location.assign(`#${id}`);
