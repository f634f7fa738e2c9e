import { sendAnswer } from '../../shared/client/requests.ts';
import { answerOfChoice } from '../../shared/view/answers.ts';
import { withDaemon } from '../daemon.ts';
import { inform } from '../terminal/output.ts';

export default async function approve(id: string, { always }: { always?: boolean }): Promise<void> {
  const request = await withDaemon((daemon) => sendAnswer(daemon, id, answerOfChoice(always ? 'always' : 'approve')));
  inform(
    request.kind === 'plan'
      ? `Accepted the plan of ${request.agentId}.`
      : `Approved for ${request.agentId}: ${request.summary}`,
  );
  if (always && request.kind === 'permission') inform(`Allowed for this session: ${request.rules.join(', ')}`);
}
