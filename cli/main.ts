#!/usr/bin/env node
import { program } from "commander";
import { prune } from "./prune";
import { smoke } from "./smoke";
import { status } from "./status";

program
  .name("rabbitmq-delay")
  .description("Check and look after the RabbitMQ topology that a Pulumi stack has deployed.")
  .addCommand(smoke)
  .addCommand(status)
  .addCommand(prune)
  .parseAsync()
  .catch((error: Error) => {
    console.error(`error: ${error.message}`);
    // Probes on another vhost may still be waiting.
    process.stdout.write("", () => process.exit(1));
  });
