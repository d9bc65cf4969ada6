import type { dynamic } from "@pulumi/pulumi";
import { converge } from "../broker/converge";
import type { LiveVhost } from "../broker/live-vhost";
import { prune, worthPruning } from "../broker/prune";
import { whatLeaves } from "../topology/leaving";
import type { Component, Manifest } from "../topology/model";
import { indexByKey, keyOf } from "../topology/objects";
import { hasDrifted, withRemnants } from "../topology/remnants";
import { needsUpdate, withBroker, withStoredBroker } from "./access";
import { readLedger, supersededSince } from "./ledger";
import { type Guarded, readManifest } from "./state";
import { removeLeaving, tearDown } from "./teardown";

/** This guard depends on everything in a vhost: it ends an update before Pulumi's deletes, and it starts a destroy. */
export const after: dynamic.ResourceProvider<Guarded, Guarded> = {
  diff: (_id, olds, news) =>
    needsUpdate(olds, news, async (vhost, manifest) => {
      const live = await vhost.readExisting();
      const spent = whatLeaves([], manifest, live).topology.exchanges;
      return hasDrifted(manifest, live) || spent.length > 0 || worthPruning(vhost, manifest, live);
    }),

  create: (inputs) =>
    withBroker(inputs, async (vhost, manifest) => {
      await finishUpdate(vhost, manifest, supersededSince(readLedger(inputs.ledger), 0));
      return { id: manifest.vhost, outs: inputs };
    }),

  update: (_id, olds, news) =>
    withBroker(news, async (vhost, manifest) => {
      const superseded = supersededSince(readLedger(news.ledger), readLedger(olds.ledger).revision);
      await finishUpdate(vhost, manifest, [...readManifest(olds.manifest).components, ...superseded]);
      return { outs: news };
    }),

  delete: (_id, olds) =>
    withStoredBroker(olds, (vhost, manifest) => tearDown(vhost, manifest, readLedger(olds.ledger))),
};

async function finishUpdate(vhost: LiveVhost, manifest: Manifest, former: readonly Component[]): Promise<void> {
  // A pruned queue can be the last to need a remnant, and a ladder comes down one digit at a time.
  do {
    const live = await vhost.readExisting();
    await converge(vhost, withRemnants(manifest, live), live);
    await removeFormer(vhost, manifest, former);
  } while ((await prune(vhost, manifest)).some(({ removed }) => removed));
}

async function removeFormer(vhost: LiveVhost, manifest: Manifest, former: readonly Component[]): Promise<void> {
  const live = await vhost.readExisting();
  const leaving = whatLeaves(former, manifest, live);
  // Old sources go first. If a message has slipped into a renamed component, it must not go on getting copies.
  const leavingKeys = indexByKey([...leaving.topology.bindings, ...leaving.topology.exchanges]);
  const oldSources = live.bindings.filter(
    (binding) => leavingKeys.has(keyOf(binding)) && !leavingKeys.has(keyOf({ kind: "exchange", name: binding.source })),
  );
  await Promise.all(oldSources.map((binding) => vhost.remove(binding)));

  await removeLeaving(vhost, leaving, live);
}
