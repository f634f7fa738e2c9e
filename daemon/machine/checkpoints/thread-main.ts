import { parentPort } from 'node:worker_threads';
import { homeOf } from '../../../shared/node/home.ts';
import { Peer } from '../../../shared/protocol/peer.ts';
import { type Operations, operationsOn, performerOf } from './operations.ts';

const perform = performerOf(operationsOn(homeOf(process.env)));
const daemon = new Peer(
  (frame) => parentPort?.postMessage(frame),
  (name, args) => perform(name as keyof Operations, ...(args as [])),
);
parentPort?.on('message', (frame) => daemon.receive(frame));
