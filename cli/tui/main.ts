// The entry of the views that take over the terminal. Each is a chunk of its own, and none weighs on other commands.
export const views = {
  chat: () => import('./chat/run.ts'),
  top: () => import('./top/top.ts'),
};
