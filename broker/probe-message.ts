import type { ConfirmChannel, Options } from "amqplib";
import { publishConfirmed } from "../client/confirm";
import { PROBE_HEADERS, PROBE_KEY } from "../topology/names";

/** Publishes a message that every gate turns aside. Rejects when the broker refuses it. */
export function publishProbe(
  channel: ConfirmChannel,
  exchange: string,
  routingKey: string,
  options: Options.Publish,
  keys: readonly string[] = [],
): Promise<void> {
  const marked = {
    ...options,
    BCC: [PROBE_KEY, ...keys],
    headers: { ...(options.headers as object), ...PROBE_HEADERS },
  };
  return publishConfirmed(channel, exchange, routingKey, Buffer.alloc(0), marked);
}
