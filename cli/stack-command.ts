import { Command } from "commander";
import type { StackLocation } from "../guards/pulumi-cli";
import { printableLines } from "../topology/printable";

export interface StackOptions extends StackLocation {
  readonly json?: boolean;
}

/** A command that works on a deployed stack. */
export function stackCommand(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .requiredOption("-s, --stack <name>", "the Pulumi stack")
    .option("-C, --cwd <folder>", "the folder with Pulumi.yaml (default: the current one)")
    .option("--json", "print JSON");
}

export function print({ json }: StackOptions, data: object, text: string): void {
  console.log(printableLines(json ? JSON.stringify(data, undefined, 2) : text));
}
