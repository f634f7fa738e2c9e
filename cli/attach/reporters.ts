// What a command prints for an agent, a swarm, a workflow or a merge queue that it waits for.
import type { Connection } from '../../shared/client/connection.ts';
import { memberPages } from '../../shared/client/pages.ts';
import { deferred } from '../../shared/domain/async.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import type { MemberRecord, SwarmRecord } from '../../shared/domain/swarm.ts';
import { isKept, type MergeResult } from '../../shared/domain/workspace.ts';
import { deniedSummary } from '../../shared/view/denials.ts';
import { statusLabel } from '../../shared/view/status.ts';
import { memberLines, swarmSummary } from '../../shared/view/swarm.ts';
import { counted } from '../../shared/view/numbers.ts';
import { dim } from '../../shared/view/text.ts';
import { wayOn } from '../../shared/view/workflow.ts';
import { EXIT, exitCodeOfAgent } from '../exit-codes.ts';
import { drained, inform, printAnswer, printJson, printLines, warn } from '../terminal/output.ts';
import { reportQueue } from './merge-report.ts';
import { type Progress, showProgress, showSwarmProgress } from './progress.ts';

export interface OutputFlags {
  quiet?: boolean;
  json?: boolean;
}

export interface Reporter {
  /** Whether its progress is made from events, which the daemon sends only when asked. */
  needsEvents: boolean;
  progress: Progress;
  /** Gives the record once the agent or swarm has ended. */
  wait(record: AgentRecord): Promise<AgentRecord>;
  /** Prints what is left to say, and gives the exit code. */
  report(ended: AgentRecord): number;
}

export async function agentReporter(connection: Connection, { quiet, json }: OutputFlags): Promise<Reporter> {
  return {
    needsEvents: !quiet,
    progress: await showProgress(connection),
    wait: ({ id }) => connection.request('wait', { id }),
    report: (ended) => reportAgent(ended, json),
  };
}

function reportAgent(record: AgentRecord, json = false): number {
  const { id, status, result, error } = record;
  if (json) printJson(record);
  else if (result) {
    if (process.stdout.isTTY && process.stderr.isTTY) inform('');
    printAnswer(result);
  }
  reportNotes(record);
  if (!json && isKept(record.worktree)) inform(mergeHint(id));
  if (record.partial) warn('The result is partial: it is what the agent had when it was stopped.');
  if (status !== 'completed') {
    inform([`${id} `, statusLabel(record), `: ${error ?? 'Its last turn could not start, and was rolled back.'}`]);
    // A command goes on only with its workflow.
    if (record.kind !== 'shell') inform(dim(`To continue: ${wayOn(record)}`));
  }
  return exitCodeOfAgent(record);
}

function reportNotes(record: AgentRecord): void {
  for (const note of record.notes) inform([dim('note: '), note]);
  const denied = deniedSummary(record);
  if (denied) warn(denied);
}

export async function queueReporter(connection: Connection, flags: OutputFlags): Promise<Reporter> {
  let result: MergeResult;
  return {
    ...(await agentReporter(connection, flags)),
    async wait({ id }) {
      const ended = await connection.request('wait', { id });
      result = await connection.request('mergeResult', { id });
      return ended;
    },
    report: (ended) => reportQueue(ended, result, flags.json),
  };
}

/** Prints the members a page at a time, so that memory does not depend on the swarm's size. */
export async function swarmReporter(connection: Connection, { quiet, json }: OutputFlags): Promise<Reporter> {
  const progress = await showSwarmProgress(quiet);
  const print = (member: MemberRecord) => (json ? printJson(member) : printLines(memberLines(member)));
  /** The indexes of members that have a worktree. */
  const unmerged = new Set<number>();
  let asking: Promise<void> | undefined;
  const unfinished = new Set<number>();

  async function wait(started: AgentRecord): Promise<SwarmRecord> {
    let swarm = started as SwarmRecord;
    progress.update(swarm);
    for await (const page of memberPages(connection, swarm.id, true)) {
      // Results would push a question off the screen.
      if (process.stdout.isTTY) await asking;
      if (page.records.length) progress.aside(() => page.records.forEach(print));
      for (const member of page.records) {
        const { index, status } = member;
        if (member.id !== null && isKept(member.worktree)) unmerged.add(index);
        else unmerged.delete(index);
        if (status === 'completed') unfinished.delete(index);
        else unfinished.add(index);
      }
      swarm = page.swarm;
      if (!page.more) break;
      progress.update(swarm);
      await drained();
    }
    return swarm;
  }

  function hold(): () => void {
    const release = progress.hold();
    const answered = deferred<void>();
    asking = answered.promise;
    return () => {
      release();
      answered.resolve();
    };
  }

  return {
    needsEvents: false,
    progress: { ...progress, hold },
    wait,
    report: (ended) => reportSwarm(ended as SwarmRecord, unfinished, unmerged, quiet),
  };
}

function reportSwarm(swarm: SwarmRecord, unfinished: Set<number>, unmerged: Set<number>, quiet?: boolean): number {
  // The swarm's counts are of its own runs, and a person may have resumed members alone.
  const leftByRun = swarm.members.total - swarm.members.completed;
  const left = Math.min(leftByRun, unfinished.size);
  reportNotes(swarm);
  if (left > 0 || !quiet) inform(swarmSummary(swarm, Date.now()));
  if (swarm.error && swarm.reason !== 'members') inform(swarm.error);
  if (left < leftByRun && !quiet) inform(`Since then, ${leftByRun - left} more completed alone.`);
  const skipped = [...unmerged].filter((index) => unfinished.has(index)).length;
  if (unmerged.size > skipped) inform(mergeHint(swarm.id));
  if (skipped > 0) inform(`A merge leaves out the changes of ${counted(skipped, 'member')} that did not complete.`);
  if (left > 0) inform(dim(`To run the ${left} that did not complete: agentd resume ${swarm.id}`));
  return left === 0 && leftByRun > 0 ? EXIT.ok : exitCodeOfAgent(swarm);
}

const mergeHint = (id: string): string =>
  `The changes are not in your checkout yet.\nTo see them: agentd diff ${id}. To bring them in: agentd merge ${id}`;
