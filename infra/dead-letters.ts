import type * as pulumi from "@pulumi/pulumi";
import { DeadLetterPair, type VirtualHost } from "pulumi-rabbitmq-delay";

/** Jobs that are rejected, too old or too many are sorted by routing key. The limits are set by policy. */
export function deadLetters(vhost: VirtualHost, config: pulumi.Config): void {
  const jobs = vhost.exchange("jobs.exchange", { type: "topic" });

  new DeadLetterPair("jobs", {
    vhost,
    from: [{ exchange: jobs, routingKey: "#" }],
    messageTtl: config.require("jobTtl"),
    maxLength: config.requireNumber("maxJobs"),
    overflow: "drop-head",
    deadLetterRoutes: [
      { pattern: "*.order.#", queue: "jobs.dead.order" },
      { pattern: "*.other.#", queue: "jobs.dead.other" },
    ],
  });
}
