import { join } from "node:path";
import { brokerDataId, runningBroker, startBroker, stopBroker } from "../broker";
import { readIfPresent, writeAtomically } from "../files";
import { interruptibly } from "../interrupt";
import { brokerVariables } from "../local";
import { BROKER_DIR, CLI, ROOT, STATE_DIR } from "../paths";
import { type LocalPulumi, preparePulumi } from "../pulumi";
import { capture, run, tail } from "../run";
import { removeDeadLocks, hasStack } from "../stacks";

const STACK = "local";

/** `announced` is the toolchain that the first line of output named. */
export async function main(args: string[], announced?: string): Promise<number> {
  if (args.length > 0) throw new Error("npm start takes no arguments: for more control, see docs/toolchain.md");
  const pulumi = await preparePulumi(STATE_DIR);
  if (pulumi.description !== announced) console.log(`Toolchain, after installing: ${pulumi.description}`);

  return interruptibly(async (signal) => {
    const wasRunning = await runningBroker(BROKER_DIR);
    try {
      console.log(wasRunning ? "Using the RabbitMQ that already runs" : "Starting RabbitMQ");
      const broker = await startBroker(BROKER_DIR, { signal });
      await prepareStack(pulumi);

      const options = { cwd: ROOT, env: { ...pulumi.env, ...brokerVariables(broker) } };
      signal.throwIfAborted();
      const code = await run(pulumi.command, ["up", "--yes", "--skip-preview", "--stack", STACK], options);
      if (code !== 0) return code;

      signal.throwIfAborted();
      console.log("Measuring the delays");
      return await run(process.execPath, [CLI, "smoke", "--stack", STACK], options);
    } finally {
      if (!wasRunning) await stopBroker(BROKER_DIR);
    }
  });
}

async function prepareStack({ command, env }: LocalPulumi): Promise<void> {
  const stack = async (...args: string[]): Promise<void> => {
    const { code, output } = await capture(command, ["stack", ...args, "--non-interactive"], { cwd: ROOT, env });
    if (code !== 0) throw new Error(`pulumi stack ${args.join(" ")} failed:\n${tail(output)}`);
  };
  removeDeadLocks(STATE_DIR);

  // State that describes other data would make Pulumi create nothing on this broker.
  const record = join(STATE_DIR, `${STACK}.broker`);
  const dataId = brokerDataId(BROKER_DIR);
  if ((readIfPresent(record) ?? dataId) !== dataId && hasStack(STATE_DIR, ROOT, STACK)) {
    console.log("The broker has other data than last time, so the stack starts afresh");
    await stack("rm", STACK, "--yes", "--force", "--preserve-config");
  }
  writeAtomically(record, dataId);
  await stack("select", STACK, "--create");
}
