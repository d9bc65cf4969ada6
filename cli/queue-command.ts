import { type Command, InvalidArgumentError } from "commander";
import { type DeadEnd, deadEndsOf, openDeadEnd } from "../broker/dead-ends";
import { stackCommand, type StackOptions } from "./stack-command";

export interface QueueOptions extends StackOptions {
  readonly vhost?: string;
}

/** A command that works on one dead-letter or parking queue of a deployed stack. */
export function queueCommand(name: string, description: string): Command {
  return stackCommand(name, description)
    .argument("<queue>", "a dead-letter queue, or the parking queue")
    .option("--vhost <name>", "its vhost, if several have such a queue");
}

export async function withDeadEnd<T>(
  name: string,
  options: QueueOptions,
  work: (end: DeadEnd) => Promise<T>,
): Promise<T> {
  const { forEachDeployedVhost } = await import("../guards/deployed-stack.js");
  const { LiveVhost } = await import("../broker/live-vhost.js");
  const deployed = await forEachDeployedVhost(options, (vhost, manifest) =>
    Promise.resolve(deadEndsOf(manifest).map((end) => ({ ...end, manifest, connection: vhost.api.connection }))),
  );
  const ends = deployed.flat();
  const [end, another] = ends.filter(
    ({ queue, manifest }) => queue.name === name && (options.vhost ?? manifest.vhost) === manifest.vhost,
  );
  if (!end) {
    const choices = ends.slice(0, 20).map(({ queue, manifest }) => `"${queue.name}" in vhost "${manifest.vhost}"`);
    throw new Error(`"${name}" is not a dead-letter or parking queue of this stack: name one of ${choices.join(", ")}`);
  }
  if (another)
    throw new Error(
      `queue "${name}" is in vhosts "${end.manifest.vhost}" and "${another.manifest.vhost}": add --vhost`,
    );
  return LiveVhost.use(end.connection, end.manifest.vhost, async (vhost) =>
    work(await openDeadEnd(vhost, end.manifest, end)),
  );
}

export function countUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text.trim()) && Number(text) >= 1 && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Use a whole number from 1 to ${most}, in digits only.`);
  };
}
