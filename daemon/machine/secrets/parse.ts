// Finds the secrets in the text of a file. The formats differ little in how they write one, so none is parsed in full.
import { basename } from 'node:path';
import { isEnvFile } from '../../../shared/node/masking/env-file.ts';
import { loginsIn, type Secret, secretOf, secretsOfSetting, unnamedSecretsOf } from './recognize.ts';

/** A line that is commented out still holds its secret. */
const ENV_LINE =
  /^[ \t#]*(?:(?:export|set|declare -x)[ \t]+)?(([\w.-]+)[ \t]*[=:][ \t]*)(?:"((?:\\.|[^"\\])*)"|'([^']*)'|`([^`]*)`|(.*))/gm;
/** A comment such as `# Auth: ask Ann for it`. */
const PROSE = /^[ \t]*#[^=\n]*:[ \t]+[a-z]+ [a-z][^=\n]*$/gim;
/** `${NAME:-value}` */
const DEFAULT_VALUE = /^\$\{\w+:?[-=](.*)\}$/;
/** INI, TOML, YAML, JSON and properties. */
const SETTING =
  /(?<![\w.-])(([\w.-]{1,100})["']?[ \t]*(?:=|:(?=[ \t"])|(?<=") )[ \t]*)(?:"([^"\n]*)"|'([^'\n]*)'|([^\s{[].{0,2000}))/g;
const XML_SETTING = /(<(\w+)>)([^<\n]+)<|(key="(\w+)"\s+value=")([^"\n]+)"/g;
const NETRC_PASSWORD = /\b(password[ \t]+)(?:"([^"\n]*)"|(\S+))/g;

export function secretsInFile(path: string, text: string): Secret[] {
  if (isEnvFile(path)) return secretsInEnvFile(text);
  if (basename(path).endsWith('netrc'))
    return [...text.matchAll(NETRC_PASSWORD)].map(([, behind = '', quoted, bare = '']) =>
      secretOf(quoted ?? bare, behind),
    );
  if (text.trimStart().startsWith('<'))
    return [...text.matchAll(XML_SETTING)].flatMap((match) => {
      const [behind = '', name = '', value = ''] = match[1] ? match.slice(1) : match.slice(4);
      return secretsOfSetting(name, value, behind);
    });
  const settings = [...text.matchAll(SETTING)].flatMap(([whole, start = '', name = '', double, single, bare = '']) => {
    const value = double ?? single ?? bare;
    // Bundler names a login after its host.
    const login = name.startsWith('BUNDLE_') && /^[^\s:/]+:([^\s/]+)$/.exec(value)?.[1];
    return secretsOfSetting(login ? 'password' : name, login || value, whole.slice(0, start.length + (bare ? 0 : 1)));
  });
  return [...loginsIn(text), ...settings];
}

function secretsInEnvFile(text: string): Secret[] {
  return [...text.replace(PROSE, '').matchAll(ENV_LINE)].flatMap(
    ([, start = '', name = '', double, single, backward, bare = '']) => {
      const quote = double ? '"' : single ? "'" : backward ? '`' : '';
      const written = (double ?? single ?? backward ?? bare.replace(/\s#.*/, '')).trim();
      // A program that prints the value has undone its escapes.
      const unescaped = double ? written.replaceAll('\\n', '\n').replace(/\\(["\\$])/g, '$1') : written;
      // To dotenv any # begins a comment, and to a shell a last ; is none of the value.
      const read = DEFAULT_VALUE.exec(written)?.[1] ?? (quote ? unescaped : written.replace(/#.*|;$/, ''));
      return [
        ...secretsOfSetting(name, written, start + quote),
        ...secretsOfSetting(name, read),
        ...unnamedSecretsOf(name, written),
      ];
    },
  );
}
