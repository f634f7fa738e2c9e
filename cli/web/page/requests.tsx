import { useRef } from 'preact/hooks';
import { sendAnswer } from '../../../shared/client/requests.ts';
import { kindOfId } from '../../../shared/domain/ids.ts';
import type { Answer, Permission, Question, Request } from '../../../shared/domain/request.ts';
import { answerOfChoice, answerOfReplies, choicesFor, labelOf, replyOf } from '../../../shared/view/answers.ts';
import { alwaysNote, detailOf, headingOf } from '../../../shared/view/requests.ts';
import { escapeControls } from '../../../shared/view/text.ts';
import { Markdown } from '../render/markdown.tsx';
import { Diff } from '../render/text.tsx';
import { useAction } from './action.tsx';
import { useAnswerGuard } from './answer-guard.ts';
import { useStore } from './hooks.ts';
import { fieldOf, Form, Problem } from './parts.tsx';
import type { Row } from './rows.ts';

const QUESTIONS_FORM = 'questions';

/** One request of an agent and its descendants. It stays until it is settled, so that no other slips under a click. */
export function Requests({ subtree }: { subtree: Row[] }) {
  const open = subtree.flatMap(({ record }) => record.requests);
  const shownId = useRef('');
  const shown = open.find(({ id }) => id === shownId.current) ?? open[0];
  shownId.current = shown?.id ?? '';
  const isOwn = shown?.agentId === subtree[0]?.record.id;
  return shown ? <RequestCard key={shown.id} request={shown} isOwn={isOwn} others={open.length - 1} /> : null;
}

/** Only what is asked scrolls, so the buttons stay in reach however long it is. */
function RequestCard({ request, isOwn, others }: { request: Request; isOwn: boolean; others: number }) {
  const store = useStore();
  const { run, error } = useAction();
  const card = useRef<HTMLElement>(null);
  const { isOpen, admits } = useAnswerGuard(card);

  function send(answer: () => Answer): void {
    if (admits()) run('Answering…', async () => sendAnswer(store, request.id, answer()));
  }

  return (
    <section class="request" aria-label="Request" ref={card}>
      <div class="heading">
        <b>{escapeControls(headingOf(request))}</b>
        {!isOwn && <a href={`#${request.agentId}`}>{escapeControls(request.asker ?? request.agentId)}</a>}
        {others > 0 && <small>{others} more waiting</small>}
      </div>
      <div class="asked" tabIndex={0}>
        {request.kind === 'question' && <Questions questions={request.questions} send={send} />}
        {request.kind === 'plan' && <Markdown text={request.detail} />}
        {request.kind === 'permission' && <Call request={request} />}
      </div>
      {request.kind === 'permission' && (
        <small class="why" tabIndex={0}>
          {escapeControls(`${request.why} ${alwaysNote(request)}`)}
        </small>
      )}
      <Form class="choices" onSend={(data) => send(() => answerOfChoice('deny', fieldOf(data, 'reason')))}>
        {request.kind === 'question' && (
          <button class="primary" form={QUESTIONS_FORM} aria-disabled={!isOpen}>
            Answer
          </button>
        )}
        {choicesFor(request)
          .filter((choice) => choice !== 'deny')
          .map((choice) => (
            <button
              type="button"
              {...(choice === 'approve' && { class: 'primary', 'aria-keyshortcuts': 'a', 'data-deliberate': true })}
              aria-disabled={!isOpen}
              onClick={() => send(() => answerOfChoice(choice))}
            >
              {labelOf(request, choice)}
            </button>
          ))}
        <span class="denial">
          <input
            name="reason"
            aria-label="Reason"
            aria-keyshortcuts="d"
            placeholder={
              kindOfId(request.agentId) === 'workflow' && request.kind === 'question'
                ? 'If you deny it, the script gets null'
                : 'A reason to deny it'
            }
          />
          <button aria-disabled={!isOpen}>Deny</button>
        </span>
      </Form>
      <Problem text={error} />
    </section>
  );
}

function Call({ request }: { request: Permission }) {
  const detail = detailOf(request);
  return request.format ? <Diff text={detail} /> : <pre>{escapeControls(detail)}</pre>;
}

function Questions({ questions, send }: { questions: Question[]; send: (answer: () => Answer) => void }) {
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const data = new FormData(event.target as HTMLFormElement);
    send(() => {
      const replies = questions.map((question, index) =>
        replyOf(question, data.getAll(`picked${index}`).map(Number), fieldOf(data, `typed${index}`)),
      );
      if (replies.includes('')) throw new Error('Pick an option or write an answer for each question.');
      return answerOfReplies(replies);
    });
  }

  return (
    <form id={QUESTIONS_FORM} onSubmit={submit}>
      {questions.map(({ question, options, multiSelect }, index) => (
        <fieldset onInput={multiSelect ? undefined : clearOthers}>
          <legend>{escapeControls(question)}</legend>
          {options.map(({ label, description = '' }, option) => (
            <label>
              <input type={multiSelect ? 'checkbox' : 'radio'} name={`picked${index}`} value={option} />{' '}
              {escapeControls(label)} <small>{escapeControls(description)}</small>
            </label>
          ))}
          <input
            name={`typed${index}`}
            aria-label="Your own answer"
            aria-keyshortcuts="a"
            placeholder="Your own answer"
          />
        </fieldset>
      ))}
    </form>
  );
}

/** Where one answer is wanted, typing unticks the option and a tick clears the text. So what is shown is what is sent. */
function clearOthers({ target, currentTarget }: Event): void {
  for (const input of (currentTarget as Element).querySelectorAll('input')) {
    if (input === target) continue;
    if (input.type === 'radio') input.checked = false;
    else input.value = '';
  }
}
