// The first words by which a person would know a command's like. Only what is listed has any: most programs can be told to do
// anything, as `bash`, `sudo`, `python`, `rm`, `make`, `npm install` and `git push` can.

const TOOL =
  'pytest|unittest|vitest|jest|mocha|rspec|phpunit|tsc|mypy|pyright|eslint|oxlint|prettier|biome|ruff|black|flake8|rubocop|shellcheck';
/** Each starts the tool that is named next. */
const LAUNCHER = 'npx|bunx|(?:pnpm|yarn|bundle) exec|(?:uv|poetry|pipenv) run|python3? -m';

const PREFIXES = [
  `(?:(?:${LAUNCHER}) )?(?:${TOOL})`,
  '(?:npm|pnpm|yarn|bun) test',
  // `yarn run` and `bun run` also start any program or file.
  String.raw`(?:npm|pnpm) run \w[\w:.-]*`,
  '(?:pnpm|yarn|bun)(?: run)? (?:test|build|lint|format|typecheck)',
  'node --test',
  'deno (?:test|check|lint|fmt)',
  'cargo (?:test|build|check|clippy|fmt|doc|bench)',
  'go (?:test|build|vet|fmt)',
  '(?:dotnet|swift) (?:test|build)',
  'mix (?:test|compile|format)',
  'git (?:add|commit|mv|cherry-pick|revert)',
  'gh (?:pr|issue|run) (?:view|list|diff|checks)',
  'mkdir',
];
const PREFIX = new RegExp(`^(?:${PREFIXES.join('|')})(?= |$)`);

/** `text` is one simple command. */
export const prefixOf = (text: string): string | undefined => PREFIX.exec(text)?.[0];
