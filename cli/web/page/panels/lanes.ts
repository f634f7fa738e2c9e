import { useEffect, useRef } from 'preact/hooks';
import { journalPages } from '../../../../shared/client/pages.ts';
import type { AgentRecord } from '../../../../shared/domain/record.ts';
import { createLane, extendLane, type Lane } from '../../../../shared/view/timeline.ts';
import { useStore } from '../hooks.ts';

/** A lane that comes into view is read at once, and one that changes no more often than this. */
const READ_EVERY_MS = 500;
const LOOK_EVERY_MS = 50;

interface Reading {
  lane: Lane;
  cursor: number;
  dueAt: number;
  /** The record as it was when its log was last read. */
  readFor?: AgentRecord;
}

/** Gives an agent's lane. Only those that were asked for in the last frame are kept up to date. */
export function useLanes(onRead: () => void): (record: AgentRecord) => Lane {
  const store = useStore();
  const { readings, wanted } = useRef({
    readings: new Map<string, Reading>(),
    wanted: new Map<Reading, AgentRecord>(),
  }).current;
  wanted.clear();

  async function read(reading: Reading, record: AgentRecord): Promise<void> {
    for await (const { events, cursor } of journalPages(store, record.id, { cursor: reading.cursor })) {
      for (const event of events) extendLane(reading.lane, event);
      reading.cursor = cursor;
    }
    reading.readFor = record;
  }

  useEffect(() => {
    let isOpen = true;
    void (async () => {
      while (isOpen) {
        const stale = [...wanted].filter(([{ readFor, dueAt }, record]) => readFor !== record && dueAt <= Date.now());
        // One that fails is tried again when it is next due.
        await Promise.allSettled(stale.map(([reading, record]) => read(reading, record)));
        for (const [reading] of stale) reading.dueAt = Date.now() + READ_EVERY_MS;
        if (stale.length > 0) onRead();
        await new Promise((resolve) => setTimeout(resolve, LOOK_EVERY_MS));
      }
    })();
    return () => void (isOpen = false);
  }, []);

  return (record) => {
    const reading = readings.get(record.id) ?? { lane: createLane(), cursor: 0, dueAt: 0 };
    readings.set(record.id, reading);
    wanted.set(reading, record);
    return reading.lane;
  };
}
