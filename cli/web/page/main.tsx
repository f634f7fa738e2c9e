import { render } from 'preact';
import { Store } from '../../../shared/client/store.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { App, restoreTheme } from './app.tsx';
import { openConnection, takeToken } from './connection.ts';
import { StoreContext } from './hooks.ts';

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
