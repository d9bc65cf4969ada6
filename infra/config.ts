import * as pulumi from "@pulumi/pulumi";
import { readStackConfig } from "pulumi-rabbitmq-delay";

const REQUIRED = {
  orderTimeout: "duration",
  cancelAfter: "duration",
  confirmAfter: "duration",
  jobTtl: "duration",
  maxJobs: "count",
  messageDelays: "durations",
  paymentRetries: "durations",
} as const;

const OPTIONAL = {
  /** Runs the broker in Docker. Without it, rabbitmq:endpoint names the broker. */
  dockerImage: "text",
  amqpPort: "port",
  managementPort: "port",
  vhost: "text",
  existingVhost: "boolean",
  engine: ["queues", "plugin"],
  messageDelayUpTo: "duration",
} as const;

export type StackConfig = ReturnType<typeof readStackConfig<typeof REQUIRED, typeof OPTIONAL>>;

export function readConfig(): StackConfig {
  const config = readStackConfig(REQUIRED, OPTIONAL);
  if (config.dockerImage && new pulumi.Config("rabbitmq").get("endpoint")) {
    throw new pulumi.RunError("orders:dockerImage and rabbitmq:endpoint name two brokers: remove one");
  }
  if (!config.dockerImage && (config.amqpPort ?? config.managementPort)) {
    throw new pulumi.RunError(
      "orders:amqpPort and orders:managementPort are for a broker in Docker: remove them, or set orders:dockerImage",
    );
  }
  return config;
}
