import { isDeepStrictEqual } from "node:util";
import { LiveVhost } from "../broker/live-vhost";
import { BrokerError } from "../broker/management";
import type { Manifest } from "../topology/model";
import { type GuardInputs, readManifest } from "./state";

/** A guard that can't ask the broker refuses. */
export async function withBroker<T>(
  inputs: GuardInputs,
  work: (vhost: LiveVhost, manifest: Manifest) => Promise<T>,
  ifLockedOut = "",
): Promise<T> {
  const manifest = readManifest(inputs.manifest);
  try {
    return await LiveVhost.use(inputs.connection, manifest.vhost, (vhost) => work(vhost, manifest));
  } catch (error) {
    const { message } = error as Error;
    const text =
      error instanceof BrokerError
        ? `Refusing to go on with vhost "${manifest.vhost}": ${message}. ${error.status === 401 ? ifLockedOut : ""}`
        : message;
    // Pulumi prints the stack of a failed delete, which would bury the message.
    throw Object.assign(new Error(text.trimEnd()), { stack: "" });
  }
}

/** A delete doesn't run the program, so all it has is the password that the last update stored. */
export async function withStoredBroker(
  inputs: GuardInputs,
  work: (vhost: LiveVhost, manifest: Manifest) => Promise<unknown>,
): Promise<void> {
  await withBroker(inputs, work, 'If the password has changed, store the new one with "pulumi up" first.');
}

/** Whether a guard has work to do. When the broker can't say, the preview goes on and the update reports why. */
export async function needsUpdate<Inputs extends GuardInputs>(
  olds: Inputs,
  news: Inputs,
  askBroker: (vhost: LiveVhost, manifest: Manifest) => Promise<boolean>,
): Promise<{ changes: boolean }> {
  const [was, is] = [olds, news].map((inputs) => ({ ...inputs, manifest: readManifest(inputs.manifest) }));
  const changed = (Object.keys(news) as (keyof Inputs)[]).some((key) => !isDeepStrictEqual(is?.[key], was?.[key]));
  return { changes: changed || (await withBroker(news, askBroker).catch(() => true)) };
}
