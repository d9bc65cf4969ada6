import { DeadLetterPair, DelayTier, type VirtualHost } from "pulumi-rabbitmq-delay";
import type { StackConfig } from "./config";

/** A placed order is due to be cancelled soon, and a shipped one to be confirmed much later. */
export function twoTiers(vhost: VirtualHost, config: StackConfig): void {
  const events = vhost.exchange("order.events", { type: "direct" });

  new DelayTier("order.unpaid", {
    vhost,
    delay: config.cancelAfter,
    from: [{ exchange: events, routingKey: "order.placed" }],
    to: { queue: new DeadLetterPair("order.cancel", { vhost }).workQueue, routingKey: "order.cancel" },
  });

  new DelayTier("order.unconfirmed", {
    vhost,
    delay: config.confirmAfter,
    from: [{ exchange: events, routingKey: "order.shipped" }],
    to: { queue: new DeadLetterPair("order.confirm", { vhost }).workQueue, routingKey: "order.confirm" },
  });
}
