import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { dynamic } from "@pulumi/pulumi";
import { fetch } from "undici";
import { LiveVhost } from "../broker/live-vhost";
import type { Connection } from "../broker/management";
import { poll } from "../broker/poll";
import { archiveProblem, type WantedArchive } from "./plugin-archive";

/** The dynamic resources of a BrokerContainer. None is ever replaced by an edit. */

const BOOT_TIMEOUT_MS = 120_000;
const DOWNLOAD_TIMEOUT_MS = 60_000;

/** Made once, and then kept in the stack's state. */
export const password: dynamic.ResourceProvider<object, { value: string }> = {
  diff: () => Promise.resolve({ changes: false }),
  create: () => Promise.resolve({ id: "password", outs: { value: randomBytes(24).toString("hex") } }),
};

export interface DownloadInputs extends WantedArchive {
  readonly url: string;
}

type Downloaded = DownloadInputs & { readonly value: string };

/** Kept in state as base64, so that later updates need no network and install the same bytes. */
export const pluginDownload: dynamic.ResourceProvider<DownloadInputs, Downloaded> = {
  diff: (_id, olds, news) => Promise.resolve({ changes: olds.url !== news.url || olds.sha256 !== news.sha256 }),
  create: async (inputs) => ({ id: "plugin", outs: await download(inputs) }),
  update: async (_id, _olds, news) => ({ outs: await download(news) }),
};

async function download(inputs: DownloadInputs): Promise<Downloaded> {
  const archive = await fetch(inputs.url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) })
    .then(async (response) => {
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      return Buffer.from(await response.arrayBuffer());
    })
    .catch((error: Error) => {
      const reason = (error.cause as NodeJS.ErrnoException | undefined)?.code ?? error.message;
      throw new Error(`cannot download ${inputs.url} (${reason}): save it yourself, and set delayedMessagePlugin.file`);
    });
  const problem = archiveProblem(archive, inputs);
  if (problem) throw new Error(`${inputs.url} was refused, because ${problem}`);
  return { ...inputs, value: archive.toString("base64") };
}

export interface ReadyInputs {
  readonly connection: Connection;
  readonly containerName: string;
  readonly containerId: string;
}

/** Holds back whatever uses the broker until it answers, after each start of a container. */
export const ready: dynamic.ResourceProvider<ReadyInputs, ReadyInputs> = {
  diff: async (_id, olds, news) => ({
    changes:
      olds.containerId !== news.containerId ||
      !isDeepStrictEqual(olds.connection, news.connection) ||
      (await whyNotReady(news.connection)) !== undefined,
  }),
  create: async (inputs) => ({ id: "ready", outs: await untilReady(inputs) }),
  update: async (_id, _olds, news) => ({ outs: await untilReady(news) }),
};

export async function untilReady(inputs: ReadyInputs, timeoutMs = BOOT_TIMEOUT_MS): Promise<ReadyInputs> {
  const reason = await poll(
    () => whyNotReady(inputs.connection),
    (answer) => answer === undefined,
    timeoutMs,
  );
  if (reason === undefined) return inputs;
  throw new Error(
    `RabbitMQ did not answer within ${timeoutMs / 1000}s: read "docker logs ${inputs.containerName}". ` +
      // A whole refresh would fail, since it also asks the broker.
      `If the container isn't running, run "pulumi refresh --target '**:Container::*'" and then "pulumi up". ` +
      `The last try: ${reason}`,
  );
}

/** The management API is up before the user exists, and before AMQP listens. */
function whyNotReady(connection: Connection): Promise<string | undefined> {
  return LiveVhost.use(connection, "/", (vhost) => vhost.channel()).then(
    () => undefined,
    // What follows the cause is advice on stack config, which a container doesn't use.
    (error: Error) => error.message.replace(/\): .*/, ")"),
  );
}
