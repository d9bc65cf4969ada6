import { DeadLetterPair, type VirtualHost } from "pulumi-rabbitmq-delay";

/** The consumer rejects an order that is still unpaid. After the last check, it lands in payment.cancel. */
export function paymentCheck(vhost: VirtualHost, schedule: readonly string[]): void {
  const payments = vhost.exchange("payment.exchange", { type: "direct" });

  new DeadLetterPair("payment.check", {
    vhost,
    from: [{ exchange: payments, routingKey: "payment.check" }],
    retry: schedule,
    deadLetterQueue: "payment.cancel",
  });
}
