import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { ConfirmChannel } from "amqplib";
import type { LiveVhost } from "../broker/live-vhost";
import { publishProbe } from "../broker/probe-message";
import type { Table } from "../topology/model";
import { names } from "../topology/names";

const LANDING_MS = 250;
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface Probe {
  readonly exchange: string;
  readonly routingKey: string;
  readonly headers: Table;
  /** More routing keys, for a ladder. */
  readonly keys?: readonly string[];
}

/** Sends probes, and picks out its own from an exclusive queue that goes when the run ends. */
export class Prober {
  readonly #waiting = new Map<string, () => void>();

  private constructor(
    private readonly vhost: LiveVhost,
    private readonly channel: ConfirmChannel,
    /** Unique to this run, so it also serves as a routing key that nothing else is bound to. */
    readonly queue: string,
  ) {}

  static async open(vhost: LiveVhost, namespace: string): Promise<Prober> {
    const channel = await vhost.channel();
    const prober = new Prober(vhost, channel, names.smokeRun(namespace, randomUUID()));
    await channel.assertQueue(prober.queue, {
      exclusive: true,
      durable: false,
      arguments: { "x-queue-type": "classic" },
    });
    await channel.consume(
      prober.queue,
      (message) => prober.#waiting.get(String(message?.properties.correlationId))?.(),
      { noAck: true },
    );
    return prober;
  }

  async listenTo(exchange: string, routingKey = "", headers: Table = {}): Promise<void> {
    await this.channel.bindQueue(this.queue, exchange, routingKey, headers);
  }

  /**
   * A wait queue holds another run's probe for minutes if a copy of it is routed to a queue that is
   * being deleted. So unbind first, and let what is on its way land.
   */
  async stopListeningTo(exchange: string): Promise<void> {
    await this.channel.unbindQueue(this.queue, exchange, "");
    await sleep(LANDING_MS);
  }

  /** Resolves to the milliseconds from sending to arrival, "refused" or "overdue". */
  async time(
    { exchange, routingKey, headers, keys = [] }: Probe,
    timeoutMs: number,
  ): Promise<number | "refused" | "overdue"> {
    // A channel of its own, so that a refusal which closes it spares the other probes.
    const channel = await this.vhost.channel();
    const correlationId = randomUUID();
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, Math.min(timeoutMs, MAX_TIMER_MS), "overdue");
      const finish = (result: number | "refused"): void => {
        clearTimeout(timer);
        resolve(result);
      };
      const sent = performance.now();
      // The broker counts whole milliseconds.
      this.#waiting.set(correlationId, () => finish(Math.ceil(performance.now() - sent)));
      publishProbe(channel, exchange, routingKey, { correlationId, headers }, keys)
        .then(() => channel.close().catch(() => {}))
        .catch(() => finish("refused"));
    });
  }
}
