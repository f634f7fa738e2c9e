/** Such as `.env`, `.env.local`, `.env-prod`, `.envrc` and `prod.env`, but no pattern for one, such as `.env.local.example`. */
const ENV_FILE =
  /(?:^|\/)(?![^/]*(?:example|sample|template|\bdist)(?:\.env)?$)(?:\.env(?:[._~-][^/]*|rc)?|[^/]+\.env|\.flaskenv|\.dev\.vars)$/i;

export const isEnvFile = (path: string): boolean => ENV_FILE.test(path);

/** The source of a regular expression for the paths of such files. */
export const ENV_FILE_PATTERN = ENV_FILE.source;
