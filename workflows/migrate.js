export const meta = {
  name: 'migrate',
  description:
    'Makes one change in many files, an agent to a file, and commits what passes your check. Args: task, verify, grep, paths, verifyEach, protect, branch, limit.',
  phases: [{ title: 'Find' }, { title: 'Change' }, { title: 'Land' }],
};

const USAGE = `Give --args as in '{"task": "Replace var with const or let", "verify": "npm test", "grep": "var ", "paths": ["lib"]}'.`;

const FILES = {
  type: 'object',
  required: ['files'],
  properties: { files: { type: 'array', items: { type: 'string', description: 'A path from the working folder' } } },
};

const { task, verify, verifyEach, grep, paths, protect, branch, limit } = readArgs(
  typeof args === 'string' ? { task: args } : (args ?? {}),
);

phase('Find');
const { files, unknown } = await find();
log(`Files to change: ${files.length}`);
await checkCanStart();

phase('Change');
const changes = await Promise.all(files.map(async (file) => ({ file, work: await change(file) })));

phase('Land');
const passed = changes.filter(({ work }) => work.ok);
const merged = await merge(
  passed.map(({ work }) => work),
  { label: 'Land', verify, branch, repair: 1 },
);

const landed = [];
const unchanged = [];
const left = [];
for (const file of unknown) left.push({ file, id: null, reason: 'An agent named it, but git tracks no such file.' });
for (const { file, work } of changes) {
  const reason = work.ok ? merged.left.find(({ id }) => id === work.id)?.reason : work.error;
  if (!work.ok || reason) left.push({ file, id: work.id, reason });
  else if (work.files.length > 0) landed.push(file);
  else unchanged.push({ file, reason: work.result });
}
if (landed.length === 0 && left.length > 0)
  throw new Error(
    `Nothing landed. ${merged.error ?? ''} ${left.map(({ file, reason }) => `${file}: ${reason}`).join(' ')}`,
  );

// @ts-ignore: TypeScript knows no return outside a function.
return { complete: left.length === 0, landed, unchanged, left };

function readArgs(given) {
  const { task, verify, verifyEach, grep, paths = [], protect = [], branch, limit = 100, ...others } = given;
  const wrong = (what) => new Error(`${what} ${USAGE}`);
  const isText = (value) => typeof value === 'string' && value.trim() !== '';
  const texts = (name, value) => {
    if ([value].flat().every(isText)) return [value].flat();
    throw wrong(`"${name}" must be a text, or a list of texts.`);
  };
  if (typeof given !== 'object' || Array.isArray(given)) throw wrong('The args must be an object.');
  for (const name of Object.keys(others)) throw wrong(`There is no arg "${name}".`);
  if (!isText(task)) throw wrong('Say in "task" what is to change in each file.');
  if (!isText(verify)) throw wrong('Give in "verify" the command that must pass before anything is committed.');
  for (const [name, value] of Object.entries({ verifyEach, grep, branch }))
    if (value !== undefined && !isText(value)) throw wrong(`"${name}" must be a text.`);
  if (verifyEach?.includes('{{')) throw wrong('In "verifyEach", write the file as "$file".');
  if (!Number.isInteger(limit) || limit < 1) throw wrong('"limit" must be a number of files.');
  return {
    task,
    verify,
    verifyEach,
    grep,
    branch,
    limit,
    paths: texts('paths', paths),
    protect: texts('protect', protect),
  };
}

async function find() {
  const where = ['--', ...paths.map(quote)].join(' ');
  const search = grep ? `git grep -lzIE --no-color -e ${quote(grep)} ${where}` : `git ls-files -z ${where}`;
  const { code, stdout, stderr } = await sh(search, { label: 'List files', repeatable: true });
  if (code !== 0 && stderr) throw new Error(`Cannot list the files: ${stderr.trim()}`);
  const listed = new Set(stdout.split('\0').filter(Boolean));
  if (listed.size === 0) throw new Error('No file that git tracks matches. Check "grep" and "paths".');
  if (grep) return { files: [...listed], unknown: [] };

  const prompt = `List every file that needs this change. Do not make the change.

<change>
${task}
</change>

Look in ${paths.join(', ') || 'the whole working folder'}. Be thorough: search for every spelling, and in tests and scripts too. A file that you miss stays as it is. Leave out generated files, dependencies, and files that have the change already.`;
  const { result, error } = await agent(prompt, { label: 'Find', agentType: 'explore', schema: FILES, details: true });
  if (!result) throw new Error(`The search failed: ${error} Resume with --retry, or give "grep".`);
  const named = [...new Set(result.files.map((file) => file.replace(/^\.\//, '')))];
  return { files: named.filter((file) => listed.has(file)), unknown: named.filter((file) => !listed.has(file)) };
}

/** Finds out now what would otherwise show only after every agent has been paid. */
async function checkCanStart() {
  if (files.length === 0) return;
  if (files.length > limit)
    throw new Error(
      `${files.length} files match, and each costs an agent. Narrow "grep" or "paths", or raise "limit".`,
    );
  const names = files.map((file) => quote(`:(literal)${file}`)).join(' ');
  const dirty = await sh(`git diff --exit-code --name-only HEAD -- ${names}`, { label: 'git diff', repeatable: true });
  if (dirty.code !== 0)
    throw new Error(`Commit or stash your changes to these, and start a new run:\n${dirty.stdout || dirty.stderr}`);
  // With a check for each file, the whole one may be meant to pass only at the end.
  if (verifyEach) return;
  const { code, stdout, stderr } = await sh(verify, { repeatable: true });
  if (code !== 0)
    throw new Error(
      `"verify" fails before any change. Fix that and resume with --retry, or give "verifyEach".\n${(stdout + stderr).slice(-1000)}`,
    );
}

function change(file) {
  // The first sentence becomes the subject of the commit.
  const prompt = `${task}

Do this in one file: ${JSON.stringify(file)}
Other agents are doing the same in the other files, each in a copy of the project, and all your changes will be merged. So edit another file only if yours cannot work without that, and leave changelogs and lock files alone. Keep all behaviour that the task does not mention.
If the file needs no change, make none, and say why. Otherwise answer with a few lines for the commit message.`;
  // As a variable, the name is text however the command uses it.
  const check = verifyEach ? `file=${quote(`./${file}`)}; ${verifyEach}` : verify;
  return agent(prompt, { label: file, isolation: 'worktree', verify: check, protect, details: true });
}

/** Makes any text one word for the shell. */
function quote(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
