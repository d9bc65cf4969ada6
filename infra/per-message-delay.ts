import { DelayedExchange, type VirtualHost } from "pulumi-rabbitmq-delay";
import type { StackConfig } from "./config";

/** Each message names its own delay in x-delay, and a short one overtakes a long one. */
export function perMessageDelay(
  vhost: VirtualHost,
  config: Pick<StackConfig, "engine" | "messageDelays" | "messageDelayUpTo">,
): void {
  const delayed = new DelayedExchange("delay.direct", {
    vhost,
    type: "direct",
    engine: config.engine,
    delays: config.messageDelays,
    upTo: config.messageDelayUpTo,
  });

  vhost.queue("delay.queue", { from: [{ exchange: delayed, routingKey: "delay" }] });
}
