import type { LiveTopology, LiveVhost } from "../broker/live-vhost";
import { BrokerError } from "../broker/management";
import { surveyUpdate } from "../guards/checks";
import { readLedger, supersededSince } from "../guards/ledger";
import { type Objection, Refusal, requireSeenEmpty } from "../guards/refusal";
import { type Guarded, readManifest, writeStored } from "../guards/state";
import { allLeaves } from "../guards/teardown";
import { whatLeaves } from "../topology/leaving";
import { keyOf } from "../topology/objects";
import type { PendingVhost } from "../guards/pending-report";

export interface Verdict {
  readonly refused: readonly Objection[];
  /** What the guards would refuse but for forceDestroy. */
  readonly forced: readonly Objection[];
}

/** What the guards of one vhost would be given. */
export interface Update {
  readonly before?: Guarded;
  readonly after?: Guarded;
  /** Absent when the vhost leaves the program. */
  readonly pending?: PendingVhost;
  /** Pulumi skips the Before guard when it has no work. */
  readonly beforeRuns: boolean;
}

/** Runs the guards' checks twice: as they would run, and with every forceDestroy off. It writes nothing. */
export async function judge(vhost: LiveVhost, update: Update, live: LiveTopology | undefined): Promise<Verdict> {
  const [refused, unforced] = await Promise.all([
    objectionsTo(vhost, update, live),
    objectionsTo(vhost, withoutForce(update), live),
  ]);
  const stopped = new Set(refused.map(identity));
  return { refused, forced: unforced.filter((objection) => !stopped.has(identity(objection))) };
}

async function objectionsTo(vhost: LiveVhost, update: Update, live: LiveTopology | undefined): Promise<Objection[]> {
  const caught = (error: Error): readonly Objection[] => {
    if (error instanceof BrokerError) throw error;
    if (error instanceof Refusal) return error.objections;
    return [{ owner: { kind: "VirtualHost", name: vhost.name }, text: error.message }];
  };
  const checks = await checksOf(vhost, update, live).catch((error: Error) => [() => Promise.reject(error)]);
  const objections = await Promise.all(checks.map((check) => check().then(() => [], caught)));
  return [...new Map(objections.flat().map((objection) => [identity(objection), objection])).values()];
}

async function checksOf(
  vhost: LiveVhost,
  { before, after, pending, beforeRuns }: Update,
  live: LiveTopology | undefined,
): Promise<(() => Promise<void>)[]> {
  if (!pending) {
    return [after, before].flatMap((guard) => {
      if (!guard || !live) return [];
      const { holders } = allLeaves(readManifest(guard.manifest), readLedger(guard.ledger), live);
      return [() => requireSeenEmpty(vhost, holders)];
    });
  }
  const news = { ...pending, manifest: writeStored(pending.manifest) };
  const { checks, replaced, ledger } = await surveyUpdate(vhost, before, news, requireSeenEmpty);
  // The After guard also removes what updates that never finished have left behind.
  const former = [
    ...(after ? readManifest(after.manifest).components : []),
    ...supersededSince(ledger, after ? readLedger(after.ledger).revision : 0),
  ];
  const left = live ? whatLeaves(former, pending.manifest, live).holders : [];
  return [...(beforeRuns ? checks : []), () => requireSeenEmpty(vhost, [...replaced, ...left])];
}

function identity({ loss, text }: Objection): string {
  return loss ? keyOf(loss.object) : text;
}

function withoutForce(update: Update): Update {
  const strip = <T>(stored: T): T =>
    JSON.parse(JSON.stringify(stored), (key, value: unknown) => (key === "forceDestroy" ? false : value)) as T;
  const stripped = (guard?: Guarded): Guarded | undefined =>
    guard && {
      ...guard,
      manifest: writeStored(strip(readManifest(guard.manifest))),
      ledger: writeStored(strip(readLedger(guard.ledger))),
    };
  const { before, after, pending } = update;
  return {
    ...update,
    before: stripped(before),
    after: stripped(after),
    pending: pending && { ...pending, manifest: strip(pending.manifest) },
  };
}
