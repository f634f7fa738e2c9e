// A file of its own, so that it can load on first use: a bundled `import()` of this package loses its named exports.
import { Defuddle } from 'defuddle/node';

/** HTML may leave these tags out, but the parser then finds no text. */
const withBody = (html: string): string =>
  /<html[\s>]/i.test(html) && /<body[\s>]/i.test(html)
    ? html
    : `<html><body>${html.replace(/<(!doctype|\/?(html|head|body))(\s[^<>]*)?>/gi, '')}</body></html>`;

/** A page without its menus, footers and scripts, as Markdown. With `useAsync`, other services would be asked about some pages. */
export const mainText = (html: string, url: URL): Promise<{ title: string; content: string }> =>
  Defuddle(withBody(html), url.href, { markdown: true, useAsync: false, removeImages: true });
