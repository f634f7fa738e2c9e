// One round: a random checkout, and all that agents and a person do to it. Each step checks what it leaves.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { call, calls, report } from '../../support/model-server.ts';
import { bulk, editor, randomFor, treeScript } from './edits.ts';
import {
  apply,
  applyToPaths,
  asText,
  backwards,
  changesBetween,
  differences,
  isFile,
  isFolder,
  isIgnored,
  isInGit,
  mergeable,
  only,
  parentsOf,
  raw,
  readTree,
} from './oracle.ts';
import { DAEMON_STRIKES, strike } from './strikes.ts';

const MEMBERS = ['m0', 'm1', 'm2'];
const STEPS_IN_A_TURN = 3;

const isDraft = (path) => /(^|\/)\.agentd-/.test(path);

/** A submodule's own files are in no patch and no merge, even when an agent removes its folder. */
const outer = (tree) => only(tree, (path) => !path.startsWith('inner-module/'));

export class Round {
  #unsure;
  /** By name: where each agent works, and each of its steps with what that changed. */
  agents = new Map();
  /** The paths of renames, those that agents have set out to change, and those of the person. */
  moved = [];
  used = [];
  personal = [];
  turn = 0;

  /** `count` hears of everything that the proof is meant to cover. */
  static async create(daemon, plan, count) {
    const round = Object.assign(new Round(), plan, { daemon, count, random: randomFor(plan.seed) });
    const { cwd: scratch, caller } = await daemon.stage((request) => round.#reply(request));
    const root = join(scratch, 'checkout');
    Object.assign(round, { scratch, root, caller: { ...caller, cwd: root } });
    for (const folder of [root, join(scratch, 'outside')]) mkdirSync(folder);
    onTestFinished(() => void round.#shell(`chmod -R u+w ${scratch}`));
    round.#shell(treeScript(round.random, plan));
    round.#shell(editor(round.random, readTree(root), { moved: [] }).script(3));
    round.isCareful = !round.random.oneIn(5);
    round.original = readTree(root);
    round.git = round.#gitFiles();
    return round;
  }

  #shell(script) {
    return execaSync('bash', { input: script, cwd: this.root, env: this.caller.env, extendEnv: false, reject: false });
  }

  #gitFiles = () => (this.isRepository ? readTree(join(this.root, '.git')) : new Map());
  #ask = (method, params) => this.daemon.ask(method, { id: this.id, caller: this.caller, ...params });

  /** A careful person keeps to other files than the agents', and to another line of the same. */
  personEdits() {
    const { random, moved, isCareful } = this;
    const tree = readTree(this.root);
    const used = [];
    this.#shell(editor(random, tree, { moved, used, avoid: isCareful ? this.used : [] }).script(3));
    this.personal.push(...used);

    const trees = this.isWorktree ? [...this.agents.values()].flatMap((agent) => agent.tree ?? []) : [];
    const firstLine = (entry) => entry?.bytes.split('\n')[0];
    const isShared = (_, path) =>
      this.used.includes(path) &&
      [tree, ...trees].every((each) => firstLine(each.get(path)) === firstLine(this.original.get(path)));
    const near = editor(random, readTree(this.root), { moved, used: this.isWorktree ? this.personal : [] });
    this.#shell([near.line(0, isShared), near.line(0, isShared), random.oneIn(3) ? near.add() : ':'].join('\n'));
  }

  #reply({ name, step, system }) {
    const random = randomFor(`${this.seed} ${name} ${step}`);
    if (this.scripts) return this.scripts[name][step] ?? report('Done.');
    const agent = this.#agent(name, system.match(/\/\S+\/worktrees\/a[0-9a-f]{8}/)?.[0]);
    this.#noteChanges(agent);
    if (agent.steps.filter(({ turn }) => turn === this.turn).length >= STEPS_IN_A_TURN) return report('Done.');
    agent.steps.push({ turn: this.turn, step: step + 1, changes: [] });
    const others = this.shares?.filter((_, place) => MEMBERS[place % MEMBERS.length] !== name) ?? [];
    const avoid = this.isCareful && this.isWorktree ? [...others, ...this.personal] : [];
    const prefix = this.isCareful && this.isSwarm ? name : '';
    const edit = editor(random, agent.tree, {
      used: this.used,
      isWorktree: this.isWorktree,
      avoid,
      prefix,
      theirs: this.isWorktree ? this.personal : [],
      moved: this.isSwarm ? [] : this.moved,
    });
    if (step === 0 && !this.isWorktree && this.isRepository && random.oneIn(4))
      return call('Bash', { command: `git checkout -q . ; git clean -qffd${random.pick(['', 'x'])}; ${bulk(name)}` });
    return this.#calls(random, edit, name, step);
  }

  #calls(random, edit, name, step) {
    const script = () => edit.script(this.isSwarm ? 2 : 4, this.isSwarm ? [] : ['move', 'repository']);
    if (step === 0) return call('Bash', { command: `${script()}\n${name === 'm1' ? '' : bulk(name)}` });
    const command = () => ['Bash', { command: script() }];
    return calls(random.oneIn(2) ? edit.toolCall() : command(), ...(random.oneIn(2) ? [edit.toolCall()] : []));
  }

  #agent(name, worktree) {
    const root = this.isWorktree ? worktree : this.root;
    const agent = this.agents.get(name) ?? { root, steps: [] };
    this.agents.set(name, agent);
    if (!agent.tree) {
      agent.start = agent.tree = readTree(root);
      const isSeen = (path, entry) => isFile(entry) && !isIgnored(path) && !/^inner-\w+\//.test(path);
      const copied = [agent.tree, readTree(this.root)].map((tree) => only(tree, isSeen));
      agent.copyFaults = differences(...copied);
    }
    return agent;
  }

  #noteChanges(agent) {
    // A worktree that holds no work is removed, and the next turn gets a new one.
    if (!existsSync(agent.root)) return void Object.assign(agent, { tree: undefined, start: undefined, steps: [] });
    const tree = readTree(agent.root);
    agent.steps.at(-1)?.changes.push(...changesBetween(agent.tree ?? tree, tree));
    agent.tree &&= tree;
  }

  /** One turn of the agent or the swarm. */
  async agentsWork({ isStruck }) {
    this.turn++;
    if (!this.isWorktree) this.#agent('lone').tree = readTree(this.root);
    if (this.isSwarm && this.turn === 1) this.#shareOut();
    const options = { mode: 'yolo', worktree: this.isWorktree, isolation: this.random.pick(['thread', 'process']) };
    const work = async () => {
      if (this.id) await this.#ask('resume', { prompt: this.isSwarm ? undefined : 'Go on.' });
      else if (!this.isSwarm) this.id = (await this.#ask('run', { prompt: '<<lone>>', options })).id;
      else this.id = (await this.#ask('swarm', { template: '<<{{item}}>>', items: MEMBERS, options })).id;
      this.status = (await this.#ask('wait')).status;
      if (this.status !== 'completed') throw new Error(JSON.stringify(await this.#ask('show')));
    };
    if (isStruck) await this.#strikeAgents(work);
    else await work();
    for (const agent of this.agents.values()) {
      this.#noteChanges(agent);
      expect(agent.copyFaults, 'a new worktree').toEqual([]);
    }
  }

  /** Members keep to their own paths. In place they work at the same time, so their calls are drawn beforehand. */
  #shareOut() {
    const tree = readTree(this.root);
    if (this.isWorktree) return void (this.shares = [...only(tree, (path) => !path.includes('/')).keys()]);
    const edit = editor(this.random, tree, this);
    const scriptOf = (name) => [0, 1].map((step) => this.#calls(this.random, edit, name, step));
    this.scripts = Object.fromEntries(MEMBERS.map((name) => [name, scriptOf(name)]));
    this.agents.get('lone').steps.push({ turn: 1, changes: [] });
  }

  /** While a checkpoint is being stored, or while a command is changing the checkout. */
  async #strikeAgents(work) {
    const { daemon, random } = this;
    const victim = random.pick([...DAEMON_STRIKES, 'the agent']);
    const inStore = this.isWorktree || !random.oneIn(4);
    const objects = join(daemon.home, 'checkpoints/store.git/objects');
    let left = inStore ? random.below(this.turn === 1 ? 250 : 12) : random.below(8);
    const matches = (name) => this.id && (!inStore || name.startsWith('draft-')) && left-- <= 0;
    const whileFrozen = () => {
      this.count(`strikes at ${victim} during a turn`);
      if (readdirSync(objects).some((name) => name.startsWith('draft-'))) this.count('strikes inside a checkpoint');
    };
    const folders = [inStore ? objects : this.root];
    if (!(await strike(daemon, { victim, folders, matches, whileFrozen }, work))) return;
    if (victim !== 'the agent') await daemon.start();
    // With no janitor to look at once, agentd cannot know that no person came in between.
    if (victim === 'all of agentd') this.#unsure = 'take';
    this.status = (await this.#ask('wait')).status;
    if (this.isWorktree) return;
    // A killed agent ends without waiting long for its last checkpoint, and `diff` does wait.
    await this.#ask('diff');
    expect([...readTree(this.root).keys()].filter(isDraft).join(), `after a strike at ${victim}`).toBe('');
  }

  /** A strike can come between the model's last reply and the journal, and that step then never was. */
  async pickStep() {
    const { steps } = await this.#ask('show');
    return this.random.pick(this.agents.get('lone').steps.filter(({ step = 0 }) => step <= steps));
  }

  /** The changes of the one agent, or of a swarm that worked in place. */
  changesOf({ turn, step } = {}) {
    return (this.agents.get('lone')?.steps ?? [])
      .filter((each) => (turn ?? each.turn) === each.turn && (step ?? each.step) === each.step)
      .flatMap(({ changes }) => changes);
  }

  /** What each worktree is to bring, in the order of the members. */
  work = () =>
    ['lone', ...MEMBERS]
      .flatMap((name) => this.agents.get(name) ?? [])
      .flatMap(({ start, tree }) => (start ? [mergeable(changesBetween(outer(start), outer(tree)))] : []));

  /** `git apply` must make each patch's changes, as far as git knows modes. */
  async checkDiff(selection, lists) {
    const { patches } = await this.#ask('diff', selection);
    const isPatched = (path, entry) => isFile(entry) && !isInGit(path);
    const asInGit = (tree) =>
      new Map([...only(tree, isPatched)].map(([path, entry]) => [path, { ...entry, mode: entry.mode & 0o100 }]));
    const sides = lists.map((changes) => {
      const back = backwards(changes);
      const last = only(new Map(back.toReversed().map(({ path, from }) => [path, from])), (_, entry) => entry);
      const { tree, collisions } = applyToPaths(last, back);
      for (const { path, to } of back) if (collisions.has(path)) tree.set(path, to);
      return [asInGit(tree), asInGit(last)];
    });
    const expected = sides.filter((pair) => changesBetween(...pair).length > 0);
    expect(patches, expected.flatMap((pair) => differences(...pair)).join('\n')).toHaveLength(expected.length);
    for (const [place, [from, to]] of expected.entries()) {
      // A person who put a folder in the place of a file has left no one tree for the patch to start from.
      if ([from, to].some((tree) => [...tree.keys()].flatMap(parentsOf).some((parent) => tree.has(parent)))) continue;
      const copy = mkdtempSync(join(this.scratch, 'copy-'));
      for (const [path, { kind, mode, bytes }] of from) {
        const file = raw(join(copy, path));
        mkdirSync(raw(dirname(join(copy, path))), { recursive: true });
        if (kind === 'link') symlinkSync(raw(bytes), file);
        else writeFileSync(file, bytes, { encoding: 'latin1', mode: 0o644 | mode });
      }
      const { exitCode, stderr } = this.#shell(`cd ${copy} && HOME=${copy} git apply ${patches[place].path}`);
      expect(exitCode, `${stderr}\n${readFileSync(patches[place].path, 'latin1').slice(0, 1500)}`).toBe(0);
      expect(differences(asInGit(readTree(copy)), to).join('; '), 'after git apply').toBe('');
      this.count('patches applied');
    }
  }

  /** Each of the three gives what it changed, or null if it had to refuse. */
  merge({ isStruck }) {
    const outcome = { tree: readTree(this.root), collisions: new Set() };
    for (const changes of this.work()) {
      const { tree, collisions } = apply(outcome.tree, changes);
      Object.assign(outcome, { tree, collisions: new Set([...outcome.collisions, ...collisions]) });
    }
    return this.#rewrite('merge', {}, this.root, outcome, isStruck);
  }

  undo(selection, changes, options) {
    return this.#reverse('undo', { ...selection, unsure: this.#unsure }, changes, options);
  }

  redo(undone, options) {
    return this.#reverse('redo', {}, undone, options);
  }

  #reverse(method, selection, changes, { isStruck, root = this.root } = {}) {
    // Half of an inner repository, which a kill left and an undo made whole, is not deleted again.
    const isWhole = (path) => changes.some((change) => change.path === path.replace(/(\/\.git)\/.*/s, '$1'));
    const [tree, back] = [readTree(root), backwards(changes).filter(({ path, to }) => to || isWhole(path))];
    // An ignored file that was made, and has changed since, stays.
    const { collisions } = apply(tree, back);
    const isByProduct = (path) =>
      this.isRepository && isIgnored(path) && collisions.has(path) && !back.findLast((each) => each.path === path)?.to;
    const outcome = apply(
      tree,
      back.filter(({ path }) => !isByProduct(path)),
    );
    return this.#rewrite(method, selection, root, outcome, isStruck);
  }

  async #rewrite(method, params, root, { tree: after, collisions }, isStruck) {
    const before = readTree(root);
    const holds = (tree) => differences(readTree(root), tree);
    let result;
    const work = async () => (result = await this.#ask(method, params));
    if (collisions.size > 0) {
      await work();
      const named = result.conflicts.flatMap((each) => each.files ?? each.slice(root.length + 1));
      expect(holds(before), `a ${method} that collides in ${[...collisions].map(escape).join()}`).toEqual([]);
      expect(named.filter((name) => [...collisions].some((path) => asText(path) === name))).not.toEqual([]);
      this.count(`${method}s refused`);
      return null;
    }
    if (isStruck && this.random.oneIn(4)) result = await this.#saveMeanwhile(work, root, before, after);
    const isDone = result || (isStruck && (await this.#strikeRewrite(work, root, before, after)));
    if (!isDone) await work();
    expect(JSON.stringify(result?.conflicts ?? []), method).toBe('[]');
    expect(holds(after).join('; '), `after the ${method} ${JSON.stringify(params)}`).toBe('');
    this.count(`${method}s`);
    return changesBetween(before, after);
  }

  /** A person saves a file while its draft is being written, which must stop the work. Gives its result if it was too quick. */
  async #saveMeanwhile(work, root, before, after) {
    const isPlain = ({ path, from }) => from?.kind === 'file' && from.mode === 0o644 && !isInGit(path);
    const { path, from } = this.random.pick(changesBetween(before, after).filter(isPlain)) ?? {};
    if (!path) return undefined;
    const save = (bytes) => writeFileSync(raw(join(root, path)), bytes, 'latin1');
    let [isSaved, ending] = [false, undefined];
    const whileFrozen = () => {
      const tree = readTree(root);
      isSaved = [...tree.keys()].some(isDraft) && changesBetween(tree, before).every(({ path }) => isDraft(path));
      if (isSaved) save('Saved just now.');
    };
    await strike(this.daemon, { folders: [root], matches: isDraft, whileFrozen }, () => (ending = work()));
    if (!isSaved) return ending;
    await expect(ending).rejects.toThrow('was changed by someone else just then');
    expect(differences(readTree(root), new Map(before).set(path, { ...from, bytes: 'Saved just now.' }))).toEqual([]);
    save(from.bytes);
    this.count('saves among drafts');
    return undefined;
  }

  /** While drafts are being written, or once the first file has changed. Tells whether the work was done all the same. */
  async #strikeRewrite(work, root, before, after) {
    const { daemon, random } = this;
    const [victim, atDraft] = [random.pick(DAEMON_STRIKES), random.oneIn(3)];
    const isLike = (tree, other) => changesBetween(tree, other).length === 0;
    const whileFrozen = () => {
      const tree = readTree(root);
      const files = only(tree, (path) => !isDraft(path));
      this.count(`strikes at ${victim} during a merge, undo or redo`);
      if (files.size < tree.size) this.count('strikes among drafts');
      if (!isLike(files, before) && !isLike(files, after)) this.count('strikes at a half-written checkout');
    };
    const folders = ['', ...only(before, (_, entry) => isFolder(entry)).keys()].map((path) => join(root, path));
    const matches = (name) => isDraft(name) === atDraft;
    if (!(await strike(daemon, { victim, folders, matches, whileFrozen }, work))) return true;

    // Without its janitor, it is the next daemon that finishes the work.
    if (victim === 'all of agentd') await daemon.start();
    const tree = readTree(root);
    const isDone = !isLike(tree, before);
    if (isDone) expect(differences(tree, after).join('; '), `after a strike at ${victim}`).toBe('');
    if (victim !== 'all of agentd') await daemon.start();
    expect(differences(readTree(root), tree)).toEqual([]);
    return isDone;
  }

  /** Nothing is left in the user's repository, behind a link, or in the home. */
  async checkNothingLeft() {
    await this.daemon.ask('remove', { ids: [this.id], force: true });
    const sizes = (tree) => [...tree].map(([path, { bytes }]) => [path, path === 'index' ? 0 : bytes.length]);
    expect(sizes(this.#gitFiles())).toEqual(sizes(this.git));
    expect(this.#gitFiles().get('index')?.bytes.length ?? 0).toBeLessThanOrEqual(
      this.git.get('index')?.bytes.length ?? 0,
    );
    expect(readdirSync(join(this.scratch, 'outside')), 'behind a link').toEqual([]);
    const inHome = (folder) =>
      existsSync(join(this.daemon.home, folder)) ? readdirSync(join(this.daemon.home, folder)) : [];
    expect(
      inHome('checkpoints/unfinished').filter((name) => name.includes('.json')),
      'notes',
    ).toEqual([]);
    expect(
      inHome('worktrees').filter((name) => /^a[0-9a-f]{8}/.test(name)),
      'worktrees',
    ).toEqual([]);
  }
}
