import { render } from 'preact';
import { messageOf } from '../../../shared/domain/errors.ts';
import { Mirror } from '../../../shared/view/mirror.ts';
import { App } from './app.tsx';
import { MirrorContext } from './hooks.ts';
import { openLink, takeToken } from './link.ts';
import { restoreTheme } from './theme.ts';

takeToken();
restoreTheme();
// An address that differs only in its fragment loads no page.
addEventListener('hashchange', () => takeToken() && location.reload());

function giveUp(error: unknown): void {
  render(
    <p class="empty" role="alert">
      {messageOf(error)}
    </p>,
    document.body,
  );
}

try {
  const mirror: Mirror = new Mirror(await openLink(), () =>
    openLink().catch((error) => {
      if (error.code === 'unavailable') return null;
      mirror.close();
      giveUp(error);
      return null;
    }),
  );
  render(
    <MirrorContext.Provider value={mirror}>
      <App />
    </MirrorContext.Provider>,
    document.body,
  );
} catch (error) {
  giveUp(error);
}
