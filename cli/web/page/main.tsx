import { render } from 'preact';
import { Store } from '../../../shared/client/store.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { App, restoreTheme } from './app.tsx';
import { openConnection } from './connection.ts';
import { StoreContext } from './hooks.ts';
import { borrowToken, heldToken, lendToken, takeToken } from './token.ts';

/** Before a new tab says that it has no token. It still takes one that comes later. */
const BORROW_MS = 1000;

takeToken();
restoreTheme();
// An address that differs only in its fragment loads no page.
addEventListener('hashchange', ({ oldURL }) => takeToken(new URL(oldURL).hash) && location.reload());

function giveUp(error: unknown): void {
  render(
    <p class="empty" role="alert">
      {messageOf(error)}
    </p>,
    document.body,
  );
  void borrowToken().then(() => location.reload());
}

try {
  if (!heldToken()) await Promise.race([borrowToken(), new Promise((resolve) => setTimeout(resolve, BORROW_MS))]);
  const store: Store = new Store(await openConnection(), () =>
    openConnection().catch((error) => {
      if (error.code === 'unavailable') return null;
      store.close();
      giveUp(error);
      return null;
    }),
  );
  lendToken(store);
  render(
    <StoreContext.Provider value={store}>
      <App />
    </StoreContext.Provider>,
    document.body,
  );
} catch (error) {
  giveUp(error);
}
