// Journals of 0.1.0 lack some fields. The texts below are those that it wrote, and must not follow today's.
import type { DurableEvent } from '../../shared/domain/events.ts';

const FOLDER_LINE = /^Working folder: (.*)\nSystem: .*\nDate: [\d-]+(?![^])/m;
const BEFORE_SUMMARY = '<agentd_note>\nYour earlier steps have been replaced by this summary of them.\n</agentd_note>';
const AFTER_SUMMARY = '<agentd_note>\nThis is the latest message that you were sent.\n</agentd_note>';

/** A stored event as it would be written today. */
export function upgrade(event: DurableEvent): DurableEvent {
  if (event.type === 'message.system' && event.cwd === undefined)
    return { ...event, cwd: FOLDER_LINE.exec(event.content)?.[1] };
  if (event.type === 'context.compacted' && event.modelSummary === undefined)
    return { ...event, modelSummary: event.summary.split(BEFORE_SUMMARY).at(-1)?.split(AFTER_SUMMARY)[0] };
  if (event.type === 'task.started' && event.task.step === -1)
    return { ...event, task: { ...event.task, step: undefined, index: undefined } };
  return event;
}
