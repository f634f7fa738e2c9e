import { errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';

export const cannotServe = ({ host, port }: { host: string; port: number }, error: unknown): string =>
  `Metrics cannot be served at ${host}:${port} (${errnoOf(error)}). Give telemetry.prometheus a free port on this machine.`;

export const cannotSend = (url: string, error: unknown): string =>
  `Traces did not reach ${url} (${oneLine(messageOf(error) || `${errnoOf(error)}`, 200)}). Check telemetry.otlp_endpoint and otlp_headers: the collector must take OTLP over HTTP, usually at port 4318.`;

export const tracesUrl = (endpoint: string): string => `${endpoint.replace(/\/v1\/traces$/, '')}/v1/traces`;
