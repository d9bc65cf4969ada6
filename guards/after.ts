import type { dynamic } from "@pulumi/pulumi";
import { converge } from "../broker/converge";
import { spentHandovers } from "../broker/handover";
import type { LiveVhost } from "../broker/live-vhost";
import { prune, worthPruning } from "../broker/prune";
import { hasDrifted } from "../topology/drift";
import { whatLeaves } from "../topology/leaving";
import type { Component, Manifest } from "../topology/model";
import { indexByKey, keyOf, wholeTopology } from "../topology/objects";
import { needsUpdate, withBroker, withStoredBroker } from "./access";
import { readLedger, supersededSince } from "./ledger";
import { type Guarded, readManifest } from "./state";
import { removeLeaving, tearDown } from "./teardown";

/** This guard depends on everything in a vhost: it ends an update before Pulumi's deletes, and it starts a destroy. */
export const after: dynamic.ResourceProvider<Guarded, Guarded> = {
  diff: (_id, olds, news) =>
    needsUpdate(olds, news, async (vhost, manifest) => {
      const live = await vhost.readExisting();
      const untidy =
        hasDrifted(wholeTopology(manifest.components), live) || spentHandovers(manifest.components, live).length > 0;
      return untidy || worthPruning(vhost, manifest, live);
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
    withStoredBroker(olds, (vhost, manifest) => tearDown(vhost, manifest, readLedger(olds.ledger).ownsVhost)),
};

async function finishUpdate(vhost: LiveVhost, manifest: Manifest, former: readonly Component[]): Promise<void> {
  await converge(vhost, manifest, await vhost.readExisting());

  const live = await vhost.readExisting();
  const leaving = whatLeaves(former, manifest, live);
  // Old sources go first. If a message has slipped into a renamed component, it must not go on getting copies.
  const leavingKeys = indexByKey([...leaving.topology.bindings, ...leaving.topology.exchanges]);
  const oldSources = live.bindings.filter(
    (binding) => leavingKeys.has(keyOf(binding)) && !leavingKeys.has(keyOf({ kind: "exchange", name: binding.source })),
  );
  await Promise.all(oldSources.map((binding) => vhost.remove(binding)));

  await removeLeaving(vhost, leaving, live);
  await Promise.all(
    spentHandovers([...former, ...manifest.components], live).map((exchange) => vhost.remove(exchange)),
  );
  await prune(vhost, manifest);
}
