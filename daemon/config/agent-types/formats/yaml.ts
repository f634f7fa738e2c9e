import { MAX_YAML_CHARS } from '../limits.ts';

export function checkYamlSize(text: string): void {
  if (text.length > MAX_YAML_CHARS) throw new Error(`its YAML is over ${MAX_YAML_CHARS} characters. Shorten it.`);
}

export async function parseYaml(text: string): Promise<unknown> {
  checkYamlSize(text);
  const { default: yaml } = await import('yaml');
  const document = yaml.parseDocument(text, { merge: true, logLevel: 'silent' });
  const [error] = document.errors;
  if (error) throw new Error(`${error.message.split('\n')[0]?.replace(/:$/, '')}. Correct the YAML there.`);
  return document.toJS();
}
