import { DeadLetterPair, type VirtualHost } from "pulumi-rabbitmq-delay";
import type { StackConfig } from "./config";

/** Jobs that are rejected, too old or too many are sorted by routing key. The limits are set by policy. */
export function deadLetters(vhost: VirtualHost, config: StackConfig): void {
  const jobs = vhost.exchange("jobs.exchange", { type: "topic" });

  new DeadLetterPair("jobs", {
    vhost,
    from: [{ exchange: jobs, routingKey: "#" }],
    messageTtl: config.jobTtl,
    maxLength: config.maxJobs,
    overflow: "drop-head",
    deadLetterRoutes: [
      { pattern: "*.order.#", queue: "jobs.dead.order" },
      { pattern: "*.other.#", queue: "jobs.dead.other" },
    ],
  });
}
