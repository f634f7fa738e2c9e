const ENV_FILE = /(?:^|\/)\.env(?:\.(?!(?:example|sample|template|dist)$)[^/]+|rc)?$/i;

export const isEnvFile = (path: string): boolean => ENV_FILE.test(path);

/** The source of a regular expression for the paths of such files. */
export const ENV_FILE_PATTERN = ENV_FILE.source;
