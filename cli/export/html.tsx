import { readFileSync } from 'node:fs';
import type { VNode } from 'preact';
import { renderToString } from 'preact-render-to-string';
import { pageFilePath } from '../../shared/node/package.ts';
import { printable } from '../../shared/view/text.ts';
import { EntryView, IsStatic } from '../web/render/entry.tsx';
import { Facts, Spans } from '../web/render/text.tsx';
import { COLUMNS, type Format } from './format.ts';

const POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

const render = (node: VNode): string => `${renderToString(<IsStatic.Provider value>{node}</IsStatic.Provider>)}\n`;

export const html: Format = {
  begin: (title) =>
    [
      '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
      `<meta http-equiv="content-security-policy" content="${POLICY}">`,
      '<meta name="viewport" content="width=device-width, initial-scale=1">',
      render(<title>{printable(title)}</title>),
      `<style>${readFileSync(pageFilePath('page.css'), 'utf8')}</style></head><body class="document">`,
      render(<h1>{printable(title)}</h1>),
      '<table class="contents">',
      render(
        <tr>
          {COLUMNS.map((name) => (
            <th>{name}</th>
          ))}
        </tr>,
      ),
    ].join(''),

  contentsRow: (id, depth, cells) =>
    render(
      <tr>
        <td>
          {'\u2003'.repeat(depth)}
          <a href={`#${id}`}>{id}</a>
        </td>
        {cells.map((cell) => (
          <td>
            <Spans line={cell} />
          </td>
        ))}
      </tr>,
    ),

  endContents: '</table>\n',

  heading: (id, title, facts) =>
    render(
      <>
        <h2 id={id}>
          <span class="dim">{id}</span> {printable(title)}
        </h2>
        <Facts rows={facts} />
      </>,
    ),

  entry: (entry) => render(<EntryView entry={entry} />),

  end: '</body></html>\n',
};
