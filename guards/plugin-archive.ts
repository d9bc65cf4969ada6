import { createHash } from "node:crypto";

export const PLUGIN = "rabbitmq_delayed_message_exchange";

/** A release is under 100 kB. The archive is kept in Pulumi state. */
export const MAX_ARCHIVE_BYTES = 5_000_000;

export interface WantedArchive {
  /** The broker's release series, such as "4.2". */
  readonly series: string;
  readonly sha256?: string;
}

/** Why these bytes won't do as the plugin, with the fix. */
export function archiveProblem(archive: Buffer, { series, sha256 }: WantedArchive): string | undefined {
  const actual = createHash("sha256").update(archive).digest("hex");
  if (sha256 && sha256 !== actual) {
    return `its SHA-256 is ${actual}, not ${sha256}: get the file again, or correct delayedMessagePlugin.sha256`;
  }
  // A zip file keeps its entries' names uncompressed.
  const folder = new RegExp(String.raw`${PLUGIN}-v?([^/]{1,100})/ebin/`).exec(archive.toString("latin1"));
  if (!folder) return `it is not the plugin's archive: use the release's ${PLUGIN}-*.ez`;
  // A build from source may have no version, and is taken on trust.
  const builtFor = /^[1-9]\d*\.\d+/.exec(folder[1] ?? "")?.[0] ?? series;
  return builtFor === series ? undefined : `it is for RabbitMQ ${builtFor}: use the release for the image's ${series}`;
}
