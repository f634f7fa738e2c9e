// Spans follow OpenTelemetry's conventions for generative AI, and hold no prompt, result, path or command.
import {
  type Attributes,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
  type Tracer,
} from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import { VERSION } from '../../../shared/node/package.ts';
import type { Agent } from '../../journal/agent.ts';
import type { Services } from '../../runtime/turn.ts';
import { type Exporter, observe, type Observer } from './observe.ts';
import { cannotSend, tracesUrl } from './problems.ts';

/** Also the longest that a dead collector can hold up the daemon's end. */
const EXPORT_TIMEOUT_MS = 3000;

/** Sends spans over OTLP/HTTP. Stopping sends the last ones. */
export function sendTraces(services: Services, endpoint: string, headers?: Record<string, string>): Exporter {
  const url = tracesUrl(endpoint);
  const otlp = new OTLPTraceExporter({ url, headers, timeoutMillis: EXPORT_TIMEOUT_MS });
  const sender: SpanExporter = {
    export: (spans, done) =>
      otlp.export(spans, (result) => {
        exporter.problem = result.error && cannotSend(url, result.error);
        done(result);
      }),
    shutdown: () => otlp.shutdown(),
  };
  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({ 'service.name': 'agentd', 'service.version': VERSION }),
    spanProcessors: [new BatchSpanProcessor(sender, { scheduledDelayMillis: 1000, maxQueueSize: 8192 })],
  });
  const stopObserving = observe(services, spansOf(provider.getTracer('agentd', VERSION)));
  const exporter: Exporter = {
    stop() {
      stopObserving();
      return provider.shutdown();
    },
  };
  return exporter;
}

function spansOf(tracer: Tracer): Observer {
  /** The open spans. A turn's key is its agent's id, and a call's is `<id>/<index>`. */
  const spans = new Map<string, Span>();

  function begin(operation: string, subject: string, parent: Span | undefined, attributes: Attributes, key?: string) {
    const kind = operation === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL;
    const context = parent ? trace.setSpan(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
    const span = tracer.startSpan(
      `${operation} ${subject}`,
      { kind, attributes: { 'gen_ai.operation.name': operation, ...attributes } },
      context,
    );
    if (key) spans.set(key, span);
    return (failure: string | null, more: Attributes = {}) => {
      if (key) spans.delete(key);
      if (failure) span.setStatus({ code: SpanStatusCode.ERROR }).setAttribute('error.type', failure);
      span.setAttributes(more).end();
    };
  }

  /** The span of the call that started the agent, or else of its parent's turn. */
  const parentSpanOf = ({ id, parent }: Agent) =>
    parent ? (spans.get(`${parent.id}/${parent.history.tasks.get(id)?.index}`) ?? spans.get(parent.id)) : undefined;

  return {
    turn(agent, label) {
      const { id, type, sessionId } = agent.record;
      const attributes = { 'gen_ai.agent.id': id, 'gen_ai.agent.name': type, 'gen_ai.conversation.id': sessionId };
      return begin('invoke_agent', label, parentSpanOf(agent), attributes, id);
    },
    call: ({ id }, tool, index) =>
      begin('execute_tool', tool, spans.get(id), { 'gen_ai.tool.name': tool }, `${id}/${index}`),
    request({ id, record: { model } }) {
      const end = begin('chat', model, spans.get(id), { 'gen_ai.request.model': model });
      return (failure, spend) =>
        end(failure, {
          'gen_ai.usage.input_tokens': spend?.usage.input,
          'gen_ai.usage.output_tokens': spend?.usage.output,
          'gen_ai.usage.cache_read.input_tokens': spend?.usage.cached,
        });
    },
  };
}
