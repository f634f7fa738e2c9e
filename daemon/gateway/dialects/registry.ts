import type { Provider } from '../../config/providers.ts';
import { chatDialect } from './chat/request.ts';
import type { Dialect } from './dialect.ts';
import { messagesDialect } from './messages/request.ts';
import { responsesDialect } from './responses/request.ts';

/** The dialect for each value of a provider's `api` setting. */
export const DIALECTS: Record<Provider['api'], Dialect> = {
  chat: chatDialect,
  responses: responsesDialect,
  messages: messagesDialect,
};
