#!/usr/bin/env node
import { program } from "commander";
import { printableLines } from "../topology/printable";
import { COMMANDS } from "./commands";

program.name("rabbitmq-delay").description("Review, check and look after RabbitMQ delay topologies.");
for (const command of COMMANDS) program.addCommand(command);
program.parseAsync().catch((error: Error) => {
  console.error(printableLines(`error: ${error.message}`));
  // Probes on another vhost may still be waiting.
  process.stdout.write("", () => process.exit(1));
});
