import * as z from 'zod';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { addressOf } from '../../../shared/domain/web-address.ts';
import { fetchUrlTool } from '../../../shared/tools/fetch-url.ts';
import { defineDaemonTool, fitOutput } from '../../runtime/tool.ts';

export const webSearchTool = defineDaemonTool({
  name: 'WebSearch',
  description: 'Search the web. Gives titles, addresses and snippets; FetchURL reads a page.',
  parameters: z.object({ query: z.string().trim().min(1).max(400), limit: z.int().min(1).max(20).default(5) }),
  concurrent: true,
  effect: 'web',

  offer: ({ run }) => (run.config.search ? {} : null),

  async run({ query, limit }, call) {
    const { searchWeb } = await import('./search/search.ts');
    const hits = await searchWeb(call.turn.run, query, limit, call.turn.signal).catch((error) => {
      if (!(error instanceof AgentdError)) throw error;
      throw new AgentdError(error.code, `${error.message} Go on without it, and tell the user.`);
    });
    const entries = hits.map(
      ({ title, url, snippet }, place) =>
        `${place + 1}. ${oneLine(title, 200)}\n${oneLine(url, 2000)}\n${oneLine(snippet, 600)}`,
    );
    return { content: await fitOutput(entries.join('\n\n') || 'No results. Try other words.', call) };
  },
});

export const fetchUrl = defineDaemonTool({
  ...fetchUrlTool,
  effect: 'web',
  startsProcesses: true,
  subjects: ({ url }) => [addressOf(url)?.hostname.replace(/\.$/, '') ?? url],
});
