import { isDeepStrictEqual } from "node:util";
import { configuredConnection } from "../broker/connection";
import { LiveVhost } from "../broker/live-vhost";
import { BrokerError, type Connection } from "../broker/management";
import type { Manifest } from "../topology/model";
import { type GuardInputs, readManifest } from "./state";

/** A guard that can't ask the broker refuses. */
export async function withBroker<T>(
  inputs: GuardInputs,
  work: (vhost: LiveVhost, manifest: Manifest) => Promise<T>,
): Promise<T> {
  const manifest = readManifest(inputs.manifest);
  try {
    return await LiveVhost.use(currentConnection(inputs), manifest.vhost, (vhost) => work(vhost, manifest));
  } catch (error) {
    const { message } = error as Error;
    const report = new Error(
      error instanceof BrokerError ? `Refusing to go on with vhost "${manifest.vhost}": ${message}` : message,
    );
    // Pulumi prints the stack of a failed delete, which would bury the message.
    throw Object.assign(report, { stack: "" });
  }
}

/**
 * A destroy doesn't run the program, so state may hold an old password. The engine hands providers the
 * stack's present config, which is used as long as it names the same broker.
 */
function currentConnection({ connection, usesStackConfig }: GuardInputs): Connection {
  if (!usesStackConfig) return connection;
  const config = JSON.parse(process.env.PULUMI_CONFIG ?? "{}") as Record<string, string | undefined>;
  const configured = configuredConnection((key) => config[key]);
  return configured.endpoint === connection.endpoint ? { ...connection, ...configured } : connection;
}

/** Whether a guard has work to do. When the broker can't say, the preview goes on and the update reports why. */
export async function needsUpdate<Inputs extends GuardInputs>(
  olds: Inputs,
  news: Inputs,
  askBroker: (vhost: LiveVhost, manifest: Manifest) => Promise<boolean>,
): Promise<{ changes: boolean }> {
  const changed = Object.entries(news).some(([key, value]) => !isDeepStrictEqual(value, olds[key as keyof Inputs]));
  return { changes: changed || (await withBroker(news, askBroker).catch(() => true)) };
}
