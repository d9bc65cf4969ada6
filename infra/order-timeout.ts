import { DelayTier, type VirtualHost } from "pulumi-rabbitmq-delay";
import type { StackConfig } from "./config";

/** A new order comes back after a while, to be cancelled if it is still unpaid. */
export function orderTimeout(vhost: VirtualHost, config: Pick<StackConfig, "orderTimeout">): void {
  const orders = vhost.exchange("order.exchange", { type: "direct" });
  const due = vhost.exchange("order.delay.exchange", { type: "direct" });

  new DelayTier("order.timeout", {
    vhost,
    delay: config.orderTimeout,
    from: [{ exchange: orders, routingKey: "order.create" }],
    to: { exchange: due, routingKey: "order.dead" },
  });

  vhost.queue("order.dead.queue", { from: [{ exchange: due, routingKey: "order.dead" }] });
}
