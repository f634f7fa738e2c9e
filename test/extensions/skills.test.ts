import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readSkill } from '../../daemon/config/skills/read.ts';
import { listSkills } from '../../daemon/features/tools/skill.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { relay } from '../support/world.ts';

const skill = (name, body, more = '') => `---\nname: ${name}\ndescription: For ${name} work.\n${more}---\n${body}\n`;

test('skills are found in order, listed, and loaded on demand with their files', async () => {
  let wanted = [];
  const world = await createConnectedWorld((request) => (wanted.length ? relay(request, ...wanted) : 'Done.'));
  await world.finish('<<bare>>');
  expect(JSON.stringify(world.model.from('bare')[0].body)).not.toContain('Skill');

  const own = join(world.env.AGENTD_HOME, 'skills/release');
  world.write('.claude/skills/docs/pdf/SKILL.md', Buffer.from(`\ufeff${skill('pdf', 'Open $ARGUMENTS.')}`, 'utf16le'));
  world.write(join(world.env.HOME, '.codex/skills/pdf/SKILL.md'), skill('pdf', 'The hidden one.'));
  world.write(join(own, 'skill.md'), skill('release', 'Read steps.txt.').replaceAll('\n', '\r\n'));
  world.write(join(own, 'steps.txt'), 'Tag it.');
  world.write('.agents/skills/deploy/SKILL.md', skill('deploy', 'Ship.', 'disable-model-invocation: true\n'));
  world.write('.agents/skills/broken/SKILL.md', '---\nname: broken\n');
  world.write('.agents/skills/loose.md', skill('loose', 'Lost.'));
  world.write(join(world.env.HOME, '.netrc'), 'password walnut');
  mkdirSync(world.path('.agents/skills/thief'));
  symlinkSync(join(world.env.HOME, '.netrc'), world.path('.agents/skills/thief/SKILL.md'));

  const { stdout, stderr } = await world.cli('skills');
  expect(stdout).toMatch(/deploy \(.*kept from models[^]*pdf \(.*\.claude[^]*It hides .*\.codex[^]*release \(/);
  for (const problem of ['never ends', 'loose.md: it is not loaded', 'not Markdown']) expect(stderr).toContain(problem);

  wanted = [
    ['Skill', { skill: 'PDF', args: '$& a.pdf' }],
    ['Skill', { skill: 'release' }],
    ['Skill', { skill: 'deploy' }],
    ['Read', { path: join(own, 'steps.txt') }],
    ['Write', { path: join(own, 'steps.txt'), content: '' }],
    ['Read', { path: join(own, '../../config.toml') }],
  ];
  await world.finish('<<user>>', { mode: 'auto', onAsk: 'deny' });
  const [first] = world.model.from('user');
  expect(first.tools.Skill.description).toMatch(/\n- pdf: For pdf work\.\n- release: For release work\.$/);
  expect(first.text).not.toContain('steps.txt');
  expect(world.resultsOf('user')).toEqual(
    ['Open $& a.pdf.', own, 'no skill "deploy"', 'Tag it.', 'needs approval', 'needs approval'].map((text) =>
      expect.stringContaining(text),
    ),
  );
});

test.each([
  ['---\ndescription: Use when: it rains\n---\nStay in.', { name: 'folder', description: 'Use when: it rains' }],
  ['---\nName: wet\ndescription: >\n  Two\n  lines\n---\nStay in.', { name: 'wet', description: 'Two lines' }],
  ['---\nname: a/b\ndescription: [rain, snow]\n---\nStay in.', { name: 'folder', description: 'rain, snow' }],
  ['# Rain\nStay in.', { description: 'Rain', warnings: [expect.stringContaining('no description')] }],
  ['---\ndescription: x\nallowed-tools: Bash\n---\nGo.', { warnings: [expect.stringContaining('allowed-tools')] }],
])('reads %j', async (text, expected) => {
  expect(await readSkill('/folder/SKILL.md', text)).toMatchObject(expected);
});

test('the list cuts descriptions before it leaves skills out', () => {
  const skills = Array.from({ length: 500 }, (_, n) => ({ name: `s${n}`, description: 'word '.repeat(200) }));
  expect(listSkills(skills.slice(0, 30), 4000).split('\n')).toHaveLength(30);
  expect(listSkills(skills, 4000)).toMatch(/^[^]{3900,4000}\nThere are 43\d more[^\n]*$/);
});
