import { expect, test } from 'vitest';
import { analyzeScript } from '../../daemon/policy/shell/analyze.ts';

test.each([
  ['npm test 2>&1 | tail -5', ['npm test']],
  [`CI=1 timeout 60 npm 'run' "lint"`, ['npm run lint']],
  ['ls | xargs rm -f', ['rm -f']],
  ['find . -exec rm {} +', ['rm {}']],
  ['echo "$(rm "$x")"', ['rm $x']],
  ['npm test >/dev/null --watch', ['npm test --watch']],
  ['sudo rm x', ['sudo rm x', 'rm x']],
  ["bash -lc 'ls; rm x'", ['bash -lc ls; rm x', 'rm x']],
  ['git commit -m "$(cat <<\'END\'\nFix it\nEND\n)"', ["git commit -m $(cat <<'END'\nFix it\nEND\n)"]],
])('rules see the commands of %j', async (script, expected) => {
  const { commands, whyRulesCannotAllow } = await analyzeScript(script);
  expect(commands.filter(({ readOnly }) => !readOnly).map(({ text }) => text)).toEqual(expected);
  expect(whyRulesCannotAllow).toBeNull();
});

test.each([
  ['npm test > log', /redirect to `log`/],
  ['PATH=. npm test', /PATH=\./],
  ['env NODE_OPTIONS=-r./x npm test', /NODE_OPTIONS/],
  ['npm_config_script_shell=./x; npm test', /npm_config/],
  ['for PATH in .; do ls; done', /PATH/],
  ['$run test', /only at run time/],
  ['echo "open', /could not be parsed/],
  ['cat < /dev/tcp/127.0.0.1/1', /redirect/],
  [`echo ${'a'.repeat(100_000)}`, /too long/],
  [`${'( '.repeat(5000)}ls${' )'.repeat(5000)}`, /too deeply/],
])('no rule on commands covers script %#', async (script, reason) => {
  expect((await analyzeScript(script)).whyRulesCannotAllow).toMatch(reason);
  expect((await analyzeScript('ls')).whyNotReadOnly).toBeNull();
});

test.each([
  ['rg --pre ./x a', /--pre/],
  ['sort *.txt', /begin it with \.\//],
  ['git log --grep -- $x', /run time/],
  ['xxd -ps in out', /one by one/],
  ['printf %n PATH', /%n/],
  ['date 01010000', /clock/],
  ['./ls', /bare name/],
  ['timeout 5 git diff', /directly/],
  ['[ -f $f ]', /double quotes/],
])('%j is not read-only, and the reason says why', async (script, reason) => {
  expect((await analyzeScript(script)).whyNotReadOnly).toMatch(reason);
});

test.each([
  ['git stash', 'stash'],
  ['git stash list', null],
  ['cd x && git -C .. reset --hard HEAD', 'reset --hard'],
  ['git reset HEAD~1', null],
  ['git checkout .', 'checkout'],
  ['git checkout main -- a', 'checkout'],
  ['git checkout -b topic main', null],
  ['git restore a', 'restore'],
  ['git restore --staged a', null],
  ['git clean -fd', 'clean'],
  ['git clean -nd', null],
])('%j discards %s', async (script, discards) => {
  expect((await analyzeScript(script)).discards).toBe(discards);
});

test('paths are the arguments and redirect targets, without quotes', async () => {
  const { paths } = await analyzeScript(`grep -n --file=a "$HOME"/b 'c d' < ~/e 2>/dev/null`);
  expect(paths.toSorted()).toEqual(['$HOME/b', 'a', 'c d', '~/e']);
});
