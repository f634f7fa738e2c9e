import type { MarkedToken, Token, Tokens } from 'marked';
import type { ComponentChildren } from 'preact';
import { decodeEntities } from '../../../shared/view/entities.ts';
import { printable } from '../../../shared/view/text.ts';
import { CodeBlock } from './code.tsx';
import { Diff } from './text.tsx';
import { safeLink, tokensOf } from './tokens.ts';

export function Markdown({ text }: { text: string }) {
  const clean = printable(text);
  const tokens = tokensOf(clean);
  return <div class="markdown">{tokens ? elements(tokens) : <p>{clean}</p>}</div>;
}

const elements = (tokens: Token[]): ComponentChildren => (tokens as MarkedToken[]).map(element);

function element(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case 'space':
    case 'def':
      return null;
    case 'paragraph':
      return <p>{elements(token.tokens)}</p>;
    case 'heading':
      return token.depth < 3 ? <h3>{elements(token.tokens)}</h3> : <h4>{elements(token.tokens)}</h4>;
    case 'blockquote':
      return <blockquote>{elements(token.tokens)}</blockquote>;
    case 'code':
      return token.lang === 'diff' ? <Diff text={token.text} /> : <CodeBlock text={token.text} info={token.lang} />;
    case 'list':
      return token.ordered ? (
        <ol start={Number(token.start)}>{token.items.map(item)}</ol>
      ) : (
        <ul>{token.items.map(item)}</ul>
      );
    case 'table':
      return table(token);
    case 'hr':
      return <hr />;
    case 'br':
      return <br />;
    case 'strong':
      return <strong>{elements(token.tokens)}</strong>;
    case 'em':
      return <em>{elements(token.tokens)}</em>;
    case 'del':
      return <del>{elements(token.tokens)}</del>;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'link':
      return link(token, elements(token.tokens));
    // Loading it would tell its server what the model put in the address.
    case 'image':
      return link(token, `[image: ${decodeEntities(token.text)}]`);
    case 'text':
      return token.tokens ? elements(token.tokens) : decodeEntities(token.text);
    case 'escape':
      return token.text;
    case 'html':
      return token.block ? <p>{token.raw.trimEnd()}</p> : token.raw;
    default:
      return token.raw;
  }
}

const item = ({ task, checked, tokens }: Tokens.ListItem) => (
  <li>
    {task && (checked ? '☑ ' : '☐ ')}
    {elements(tokens)}
  </li>
);

function link({ href, raw }: Tokens.Link | Tokens.Image, label: ComponentChildren): ComponentChildren {
  const url = safeLink(decodeEntities(href));
  if (!url) return raw;
  return (
    <a href={url} title={url} target="_blank" rel="noreferrer noopener">
      {label}
    </a>
  );
}

const table = ({ header, rows }: Tokens.Table) => (
  <table>
    <thead>
      <tr>
        {header.map(({ align, tokens }) => (
          <th class={align ?? undefined}>{elements(tokens)}</th>
        ))}
      </tr>
    </thead>
    <tbody>
      {rows.map((row) => (
        <tr>
          {row.map(({ align, tokens }) => (
            <td class={align ?? undefined}>{elements(tokens)}</td>
          ))}
        </tr>
      ))}
    </tbody>
  </table>
);
