import { once } from 'node:events';
import { type DaemonLink, type Envelope, type Job, READY, type WorkerLink } from '../shared/protocol/link.ts';
import { dispatchTo, Peer } from '../shared/protocol/peer.ts';
import { Commands } from './commands/commands.ts';
import { answerChecker, runLoop } from './loop/loop.ts';
import { runTool } from './tools/run-tool.ts';

type Send = (message: Envelope | typeof READY) => void;

/** Serves the daemon's turns one after another, whatever carries the messages. */
export function serve(send: Send) {
  let current: ReturnType<typeof openTurn> | undefined;
  send(READY);
  return {
    receive: ({ turn, frame }: Envelope): void => {
      if (frame.method === 'run') current = openTurn(turn, frame.params as Job, send);
      if (current?.turn === turn) current.daemon.receive(frame);
    },
    /** Ends the turn's processes when there is no daemon left to do it. */
    abandon: async (): Promise<void> => current?.abandon(),
  };
}

function openTurn(turn: string, { cwd, env, mark, loop }: Job, send: Send) {
  const closing = new AbortController();
  const commands = new Commands({
    env,
    mark,
    onGroup: (id, alive, taskId) => daemon.notify('group', { id, alive, taskId }),
    onBackgroundEnd: (taskId, status) => daemon.notify('commandEnded', { taskId, status }),
  });
  const reportOutput = (text: string): void => daemon.notify('output', { text });
  const place = { cwd, commands, signal: closing.signal, reportOutput };
  const daemon: Peer<DaemonLink> = new Peer(
    (frame) => send({ turn, frame }),
    dispatchTo<WorkerLink>({
      async run() {
        if (loop) await runLoop({ loop, daemon, ...place });
        else await once(closing.signal, 'abort');
      },
      runCommand: ({ tool = 'Bash', args, ...grant }) => runTool(tool, args, { ...grant, ...place, isOwn: true }),
      checkAnswer: async ({ schema, text }) =>
        (await answerChecker({ schema, summaryMinChars: 0 }))({ text, textLength: text.length }),
      setPaused: ({ paused }) => commands.setPaused(paused),
      close() {
        closing.abort();
        commands.close();
        return commands.settled();
      },
    }),
  );
  function abandon(): Promise<void> {
    daemon.close(new Error('The daemon is gone.'));
    return commands.sweep();
  }
  return { turn, daemon, abandon };
}
