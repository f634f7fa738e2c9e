import { useEffect, useRef } from 'preact/hooks';
import type { AgentRecord } from '../../../../shared/domain/record.ts';
import { createLane, extendLane, type Lane } from '../../../../shared/view/timeline.ts';
import { useMirror } from '../hooks.ts';

const READ_EVERY_MS = 500;

interface Reading {
  lane: Lane;
  cursor: number;
  /** The record as it was when its log was last read. */
  readFor?: AgentRecord;
}

/** Gives an agent's lane. Only those that were asked for in the last frame are kept up to date, one log at a time. */
export function useLanes(onRead: () => void): (record: AgentRecord) => Lane {
  const { request } = useMirror();
  const { readings, wanted } = useRef({
    readings: new Map<string, Reading>(),
    wanted: new Map<Reading, AgentRecord>(),
  }).current;
  wanted.clear();

  async function read(reading: Reading, record: AgentRecord): Promise<void> {
    for (let more = true; more; ) {
      const page = await request('log', { id: record.id, cursor: reading.cursor });
      for (const event of page.events) extendLane(reading.lane, event);
      ({ cursor: reading.cursor, more } = page);
    }
    reading.readFor = record;
  }

  useEffect(() => {
    let isOpen = true;
    void (async () => {
      while (isOpen) {
        const stale = [...wanted].filter(([reading, record]) => reading.readFor !== record);
        // One that fails is tried again in the next round.
        for (const [reading, record] of stale) await read(reading, record).catch(() => {});
        if (stale.length > 0) onRead();
        await new Promise((resolve) => setTimeout(resolve, READ_EVERY_MS));
      }
    })();
    return () => void (isOpen = false);
  }, []);

  return (record) => {
    const reading = readings.get(record.id) ?? { lane: createLane(), cursor: 0 };
    readings.set(record.id, reading);
    wanted.set(reading, record);
    return reading.lane;
  };
}
