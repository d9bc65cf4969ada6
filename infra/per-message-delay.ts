import type * as pulumi from "@pulumi/pulumi";
import { DelayedExchange, type Engine, type VirtualHost } from "pulumi-rabbitmq-delay";

/** Each message names its own delay in x-delay, and a short one overtakes a long one. */
export function perMessageDelay(vhost: VirtualHost, config: pulumi.Config): void {
  const delayed = new DelayedExchange("delay.direct", {
    vhost,
    type: "direct",
    engine: config.get<Engine>("engine"),
    delays: config.requireObject<string[]>("messageDelays"),
  });

  vhost.queue("delay.queue", { from: [{ exchange: delayed, routingKey: "delay" }] });
}
