import * as z from 'zod';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { defineDaemonTool } from '../../runtime/tool.ts';
import { fitOutput } from './fit-output.ts';

export const webSearchTool = defineDaemonTool({
  name: 'WebSearch',
  description: 'Search the web. Gives titles, addresses and snippets; FetchURL reads a page.',
  parameters: z.object({ query: z.string().trim().min(1).max(400), limit: z.int().min(1).max(20).default(5) }),
  concurrent: true,
  effect: 'web',

  offer: ({ setting }) => (setting.config.search ? {} : null),

  async run({ query, limit }, call) {
    const { searchWeb } = await import('./search/search.ts');
    const hits = await searchWeb(call.turn.setting, query, limit, call.turn.signal);
    const entries = hits.map(
      ({ title, url, snippet }, place) =>
        `${place + 1}. ${oneLine(title, 200)}\n${oneLine(url, 2000)}\n${oneLine(snippet, 600)}`,
    );
    return { content: await fitOutput(entries.join('\n\n') || 'No results. Try other words.', call) };
  },
});
