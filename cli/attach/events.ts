// `--events`: what `--json` prints, with a line for each event on the way.
import type { Connection } from '../../shared/client/connection.ts';
import { printJson } from '../terminal/output.ts';
import type { Reporter } from './reporters.ts';

export function withEvents(connection: Connection, reporter: Reporter): Reporter {
  connection.listen({
    event: printJson,
    reset: () => printJson({ agentId: null, event: { type: 'reset' } }),
  });
  return {
    ...reporter,
    needsEvents: true,
    report(ended) {
      // A swarm's reporter prints only the members.
      if (ended.kind === 'swarm') printJson(ended);
      return reporter.report(ended);
    },
  };
}
