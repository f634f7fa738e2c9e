// The fragment names the chosen agent and panel, as in #a3f9c1d20/timeline, so that Back and Reload work.
import { useEffect } from 'preact/hooks';
import { useRedraw } from './hooks.ts';

export function useRoute(): { id: string; panel: string } {
  const redraw = useRedraw();
  useEffect(() => {
    addEventListener('hashchange', redraw);
    return () => removeEventListener('hashchange', redraw);
  }, []);
  const [, id = '', panel = ''] = /^#([as][0-9a-f]{8})(?:\/(\w+))?$/.exec(location.hash) ?? [];
  return { id, panel };
}

/** Browsing with keys would bury the history. */
export const browseTo = (id: string, panel: string): void => location.replace(panel ? `#${id}/${panel}` : `#${id}`);

export const goTo = (id: string): void => location.assign(`#${id}`);
