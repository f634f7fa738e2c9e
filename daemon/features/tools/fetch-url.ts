import { addressOf } from '../../../shared/domain/web-address.ts';
import { fetchUrlTool } from '../../../shared/tools/fetch-url.ts';
import { standingOf } from '../../policy/policy.ts';
import { defineDaemonTool } from '../../runtime/tool.ts';

export const fetchUrl = defineDaemonTool({
  ...fetchUrlTool,
  effect: 'web',
  subject: ({ url }) => addressOf(url)?.hostname.replace(/\.$/, '') ?? url,

  grant(_args, { turn }) {
    turn.hasRunCommands = true;
    const { mode, deny, ask } = standingOf(turn, fetchUrlTool.name);
    // Where hosts are judged one by one, a redirect must not get round that.
    const mayChangeHost = mode !== 'manual' && deny.length + ask.length === 0;
    return { reach: { allowPrivate: turn.setting.config.web.allowPrivate, mayChangeHost } };
  },
});
