import { Defuddle } from 'defuddle/node';

/** A page without its menus, footers and scripts, as Markdown. With `useAsync`, other services would be asked about some pages. */
export const mainText = (html: string, url: URL): Promise<{ title: string; content: string }> =>
  Defuddle(html, url.href, { markdown: true, useAsync: false, removeImages: true });
