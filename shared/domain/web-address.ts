/** An address as a model writes it, which may lack its scheme. Permissions and the fetch must read it alike. */
export const addressOf = (text: string): URL | null =>
  URL.parse(/^[a-z][\w+.-]*:(?!\d)/i.test(text) ? text : `https://${text}`);
