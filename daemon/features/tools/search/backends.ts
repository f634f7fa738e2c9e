import * as z from 'zod';

export interface Hit {
  title: string;
  url: string;
  snippet: string;
}

interface Backend {
  path: string;
  parameters(query: string, limit: number): Record<string, string>;
  keyHeader(key: string): Record<string, string>;
  hits: z.ZodType<Hit[]>;
  /** What a reply says has failed behind it. */
  outage?: z.ZodType<string>;
  /** What usually lies behind a 401, 403 or 422. */
  refusalFix: string;
}

const text = z.string().catch('');

export const BACKENDS: Record<'searxng' | 'brave', Backend> = {
  searxng: {
    path: '/search',
    parameters: (q) => ({ q, format: 'json' }),
    keyHeader: (key) => ({ authorization: `Bearer ${key}` }),
    hits: z
      .object({ results: z.array(z.object({ title: text, url: text, content: text })) })
      .transform(({ results }) => results.map(({ content, ...hit }) => ({ ...hit, snippet: content }))),
    outage: z
      .object({ unresponsive_engines: z.array(z.array(text)) })
      .transform((reply) => reply.unresponsive_engines.map((engine) => engine.join(': ')).join(', ')),
    refusalFix: 'add json to search.formats in its settings.yml',
  },
  brave: {
    path: '/web/search',
    parameters: (q, limit) => ({ q, count: `${limit}`, text_decorations: 'false', result_filter: 'web' }),
    keyHeader: (key) => ({ 'x-subscription-token': key }),
    hits: z
      .object({
        web: z.object({ results: z.array(z.object({ title: text, url: text, description: text })) }).optional(),
      })
      .transform(({ web }) => web?.results.map(({ description, ...hit }) => ({ ...hit, snippet: description })) ?? []),
    refusalFix: 'check the key under [search] in config.toml',
  },
};
