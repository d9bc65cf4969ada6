#!/usr/bin/env node
import { program } from "commander";
import { diagram } from "./diagram";
import { importCommand } from "./import";
import { peek } from "./peek";
import { plan } from "./plan";
import { printableLines } from "../topology/printable";
import { lint } from "./lint";
import { prune } from "./prune";
import { replay } from "./replay";
import { smoke } from "./smoke";
import { status } from "./status";

program
  .name("rabbitmq-delay")
  .description("Check and look after the RabbitMQ topology that a Pulumi stack has deployed.")
  .addCommand(smoke)
  .addCommand(status)
  .addCommand(prune)
  .addCommand(peek)
  .addCommand(replay)
  .addCommand(plan)
  .addCommand(diagram)
  .addCommand(importCommand)
  .addCommand(lint)
  .parseAsync()
  .catch((error: Error) => {
    console.error(printableLines(`error: ${error.message}`));
    // Probes on another vhost may still be waiting.
    process.stdout.write("", () => process.exit(1));
  });
