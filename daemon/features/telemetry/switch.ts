import { messageOf } from '../../../shared/domain/errors.ts';
import type { Config } from '../../config/schema.ts';
import type { Services } from '../../runtime/turn.ts';
import type { Exporter } from './observe.ts';

/** One exporter, which is started anew when its settings change, or if it could not start. */
class Switch {
  #applied: string | undefined;
  #exporter: Promise<Exporter | undefined> = Promise.resolve(undefined);

  async apply(settings: unknown, start: () => Promise<Exporter | undefined>): Promise<string | undefined> {
    if (JSON.stringify(settings) !== this.#applied) {
      this.#applied = JSON.stringify(settings);
      this.#exporter = this.close()
        .then(start)
        .catch((error) => {
          this.#applied = '';
          return { stop: async () => {}, problem: messageOf(error) };
        });
    }
    return (await this.#exporter)?.problem;
  }

  async close(): Promise<void> {
    await (await this.#exporter)?.stop().catch(() => {});
  }
}

/** Starts and stops the exporters to match the latest settings. An exporter's code is loaded only if it is on. */
export class TelemetrySwitch {
  #metrics = new Switch();
  #traces = new Switch();

  /** Resolves to the exporters' problems, once the settings are applied. */
  async apply(services: Services, { prometheus, otlpEndpoint, otlpHeaders }: Config['telemetry']): Promise<string[]> {
    const found = await Promise.all([
      this.#metrics.apply(
        prometheus,
        async () => prometheus && (await import('./metrics.ts')).serveMetrics(services, prometheus),
      ),
      this.#traces.apply([otlpEndpoint, otlpHeaders], async () =>
        otlpEndpoint ? (await import('./traces.ts')).sendTraces(services, otlpEndpoint, otlpHeaders) : undefined,
      ),
    ]);
    const problems = found.filter((problem) => problem !== undefined);
    for (const problem of problems) services.log.warn(problem);
    return problems;
  }

  /** Sends the spans that are left. */
  async close(): Promise<void> {
    await Promise.all([this.#metrics.close(), this.#traces.close()]);
  }
}
