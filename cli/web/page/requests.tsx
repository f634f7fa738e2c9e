import { useEffect, useRef, useState } from 'preact/hooks';
import { sendAnswer } from '../../../shared/client/requests.ts';
import { kindOfId } from '../../../shared/domain/ids.ts';
import type { Answer, Question, Request } from '../../../shared/domain/request.ts';
import { answerOfChoice, answerOfReplies, choicesFor, replyOf, TYPE_AHEAD_MS } from '../../../shared/view/answers.ts';
import { escapeControls } from '../../../shared/view/text.ts';
import { Markdown } from '../render/markdown.tsx';
import { Diff } from '../render/text.tsx';
import { useAction, useStore } from './hooks.ts';
import { fieldOf, Form, Problem } from './parts.tsx';
import type { Row } from './rows.ts';

/** One request of an agent and its descendants. It stays until it is settled, so that no other slips under a click. */
export function Requests({ subtree }: { subtree: Row[] }) {
  const open = subtree.flatMap(({ record }) => record.requests);
  const shownId = useRef('');
  const shown = open.find(({ id }) => id === shownId.current) ?? open[0];
  shownId.current = shown?.id ?? '';
  return shown ? <RequestCard key={shown.id} request={shown} others={open.length - 1} /> : null;
}

function RequestCard({ request, others }: { request: Request; others: number }) {
  const store = useStore();
  const { act, error } = useAction();
  const send = (answer: Answer) => act(() => sendAnswer(store, request.id, answer));
  const [isArmed, setArmed] = useState(false);
  useEffect(() => void setTimeout(() => setArmed(true), TYPE_AHEAD_MS), []);

  /** The second half of a double click would land on the next request. A key has a `detail` of 0. */
  function dropStrayClick(event: MouseEvent): void {
    if (event.detail === 0 || (event.detail === 1 && isArmed) || !(event.target as Element).matches('button')) return;
    event.preventDefault();
    event.stopPropagation();
  }

  return (
    <section class="request" aria-label="Request" onClickCapture={dropStrayClick}>
      <div class="asks">
        <a href={`#${request.agentId}`}>
          <code>{request.agentId}</code>
        </a>
        <b>
          {request.kind === 'permission' ? `wants to use ${escapeControls(request.tool)}` : `has a ${request.kind}`}
        </b>
        {others > 0 && <small>{others} more waiting</small>}
      </div>
      {request.kind === 'question' && <Questions isArmed={isArmed} questions={request.questions} onAnswer={send} />}
      {request.kind === 'plan' && <Markdown text={request.detail} />}
      {request.kind === 'permission' && (
        <>
          {request.format ? <Diff text={request.detail} /> : <pre>{escapeControls(request.detail)}</pre>}
          <small>{escapeControls(`${request.why} “Always” allows ${request.rules.join(', ')}.`)}</small>
        </>
      )}
      <Form class="choices" onSend={(data) => send(answerOfChoice('deny', fieldOf(data, 'reason')))}>
        {choicesFor(request).includes('approve') && (
          <button
            type="button"
            class="primary"
            aria-keyshortcuts="a"
            data-deliberate
            aria-disabled={!isArmed}
            onClick={() => send(answerOfChoice('approve'))}
          >
            Approve
          </button>
        )}
        {choicesFor(request).includes('always') && (
          <button type="button" aria-disabled={!isArmed} onClick={() => send(answerOfChoice('always'))}>
            Always
          </button>
        )}
        {choicesFor(request).includes('save') && (
          <button type="button" aria-disabled={!isArmed} onClick={() => send(answerOfChoice('save'))}>
            Save for good
          </button>
        )}
        <input
          name="reason"
          aria-label="Reason"
          aria-keyshortcuts="d"
          placeholder={
            kindOfId(request.agentId) === 'workflow' && request.kind === 'question'
              ? 'If you deny it, the script gets null'
              : 'A reason to deny it, which the model reads'
          }
        />
        <button aria-disabled={!isArmed}>Deny</button>
      </Form>
      <Problem text={error} />
    </section>
  );
}

function Questions({
  questions,
  isArmed,
  onAnswer,
}: {
  questions: Question[];
  isArmed: boolean;
  onAnswer: (answer: Answer) => void;
}) {
  const { act, error } = useAction();

  async function answer(data: FormData): Promise<void> {
    const replies = questions.map((question, index) =>
      replyOf(question, data.getAll(`picked${index}`).map(Number), fieldOf(data, `typed${index}`)),
    );
    if (replies.includes('')) throw new Error('Pick an option or write an answer for each question.');
    onAnswer(answerOfReplies(replies));
  }

  return (
    <Form onSend={(data) => act(() => answer(data))}>
      {questions.map(({ question, options, multiSelect }, index) => (
        <fieldset>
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
      <button class="primary" aria-disabled={!isArmed}>
        Answer
      </button>
      <Problem text={error} />
    </Form>
  );
}
