import type { ConfirmChannel, Options } from "amqplib";
import { PROBE_HEADERS, PROBE_KEY } from "../topology/names";

/** Publishes a message that every gate turns aside. Rejects when the broker refuses it. */
export function publishProbe(
  channel: ConfirmChannel,
  exchange: string,
  routingKey: string,
  options: Options.Publish,
): Promise<void> {
  const marked = { ...options, BCC: [PROBE_KEY], headers: { ...(options.headers as object), ...PROBE_HEADERS } };
  return new Promise((resolve, reject) => {
    channel.publish(exchange, routingKey, Buffer.alloc(0), marked, (error: Error | null) =>
      error ? reject(error) : resolve(),
    );
  });
}
