import { decodeHTMLStrict } from 'entities/decode';
import { printable } from './text.ts';

/** The lexer of Markdown leaves `&amp;` and its like as written. `&#27;` is an escape, so the result is cleaned anew. */
export const decodeEntities = (text: string): string => (text.includes('&') ? printable(decodeHTMLStrict(text)) : text);
