import { render } from 'preact';
import { messageOf } from '../../../shared/domain/errors.ts';
import { Store } from '../../../shared/client/store.ts';
import { App } from './app.tsx';
import { StoreContext } from './hooks.ts';
import { openConnection, takeToken } from './connection.ts';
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
  const store: Store = new Store(await openConnection(), () =>
    openConnection().catch((error) => {
      if (error.code === 'unavailable') return null;
      store.close();
      giveUp(error);
      return null;
    }),
  );
  render(
    <StoreContext.Provider value={store}>
      <App />
    </StoreContext.Provider>,
    document.body,
  );
} catch (error) {
  giveUp(error);
}
