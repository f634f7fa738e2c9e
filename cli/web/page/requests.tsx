import { useRef } from 'preact/hooks';
import type { Answer, Question, Request } from '../../../shared/domain/request.ts';
import { showsDiff } from '../../../shared/view/requests.ts';
import { spelled } from '../../../shared/view/text.ts';
import { Diff } from '../render/diff.tsx';
import { Markdown } from '../render/markdown.tsx';
import { useAction, useMirror } from './hooks.ts';
import { Form, fieldOf, Problem } from './parts.tsx';
import type { Row } from './rows.ts';

/** One request of an agent and its descendants. It stays until it is settled, so that no other slips under a click. */
export function Requests({ family }: { family: Row[] }) {
  const open = family.flatMap(({ record }) => record.requests);
  const shownId = useRef('');
  const shown = open.find(({ id }) => id === shownId.current) ?? open[0];
  shownId.current = shown?.id ?? '';
  return shown ? <RequestCard key={shown.id} request={shown} others={open.length - 1} /> : null;
}

function RequestCard({ request, others }: { request: Request; others: number }) {
  const mirror = useMirror();
  const { act, error } = useAction();
  const decide = (decision: Answer) => act(() => mirror.request('decide', { id: request.id, decision }));
  return (
    <section class="request" aria-label="Request">
      <div class="asks">
        <a href={`#${request.agentId}`}>
          <code>{request.agentId}</code>
        </a>
        <b>{request.kind === 'permission' ? `wants to use ${spelled(request.tool)}` : `has a ${request.kind}`}</b>
        {others > 0 && <small>{others} more waiting</small>}
      </div>
      {request.kind === 'question' && (
        <Questions questions={request.questions} onAnswer={(answers) => decide({ verdict: 'answered', answers })} />
      )}
      {request.kind === 'plan' && <Markdown text={request.detail} />}
      {request.kind === 'permission' && (
        <>
          {showsDiff(request.tool) ? <Diff text={request.detail} /> : <pre>{spelled(request.detail)}</pre>}
          <small>{spelled(`${request.why} “Always” allows ${request.rules.join(', ')}.`)}</small>
        </>
      )}
      <Form
        class="choices"
        onSend={(data) => decide({ verdict: 'denied', reason: fieldOf(data, 'reason') || undefined })}
      >
        {request.kind !== 'question' && (
          <button
            type="button"
            class="primary"
            aria-keyshortcuts="a"
            data-deliberate
            onClick={() => decide({ verdict: 'approved' })}
          >
            Approve
          </button>
        )}
        {request.kind === 'permission' && (
          <button type="button" onClick={() => decide({ verdict: 'approved', always: true })}>
            Always
          </button>
        )}
        <input
          name="reason"
          aria-label="Reason"
          aria-keyshortcuts="d"
          placeholder="A reason to deny it, which the model reads"
        />
        <button>Deny</button>
      </Form>
      <Problem text={error} />
    </section>
  );
}

function Questions({ questions, onAnswer }: { questions: Question[]; onAnswer: (answers: string[]) => void }) {
  const { act, error } = useAction();

  async function answer(data: FormData): Promise<void> {
    const answers = questions.map((_, place) =>
      (data.getAll(`q${place}`) as string[]).filter((text) => text.trim()).join(', '),
    );
    if (answers.includes('')) throw new Error('Pick an option or write an answer for each question.');
    onAnswer(answers);
  }

  return (
    <Form onSend={(data) => act(() => answer(data))}>
      {questions.map(({ question, options, multiSelect }, place) => (
        <fieldset>
          <legend>{spelled(question)}</legend>
          {options.map(({ label, description = '' }) => (
            <label>
              <input type={multiSelect ? 'checkbox' : 'radio'} name={`q${place}`} value={label} /> {spelled(label)}{' '}
              <small>{spelled(description)}</small>
            </label>
          ))}
          <input name={`q${place}`} aria-label="Your own answer" aria-keyshortcuts="a" placeholder="Your own answer" />
        </fieldset>
      ))}
      <button class="primary">Answer</button>
      <Problem text={error} />
    </Form>
  );
}
