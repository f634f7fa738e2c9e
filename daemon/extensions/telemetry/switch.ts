import type { Config } from '../../config/schema.ts';
import type { Services } from '../../supervisor/services.ts';

type Settings = Config['telemetry'];
type Stop = () => Promise<void>;

/** Keeps telemetry as the latest settings say. While they say nothing, none of it is loaded. */
export class TelemetrySwitch {
  #applied = '{}';
  #stops: Promise<Stop[]> = Promise.resolve([]);

  /** Resolves once the change has been made. One that cannot be made is logged, and tried again at the next run. */
  async apply(services: Services, settings: Settings): Promise<void> {
    if (JSON.stringify(settings) !== this.#applied) {
      this.#applied = JSON.stringify(settings);
      this.#stops = this.close().then(() => this.#start(services, settings));
    }
    await this.#stops;
  }

  /** Sends the spans that are left. */
  async close(): Promise<void> {
    await Promise.allSettled((await this.#stops).map((stop) => stop()));
  }

  async #start(services: Services, { prometheus, otlpEndpoint, otlpHeaders }: Settings): Promise<Stop[]> {
    const started = await Promise.allSettled([
      prometheus && import('./metrics.ts').then(({ serveMetrics }) => serveMetrics(services, prometheus)),
      otlpEndpoint && import('./traces.ts').then(({ sendTraces }) => sendTraces(services, otlpEndpoint, otlpHeaders)),
    ]);
    return started.flatMap((attempt) => {
      if (attempt.status === 'fulfilled') return attempt.value || [];
      services.log.error({ err: attempt.reason }, 'could not start telemetry');
      this.#applied = '';
      return [];
    });
  }
}
