import type { LiveTopology, LiveVhost } from "../broker/live-vhost";
import { holdsMessages, type Holder, type Leaving, whatLeaves } from "../topology/leaving";
import type { Manifest } from "../topology/model";
import { indexByKey, keyOf, objectsOf } from "../topology/objects";
import { hostsAnotherStack } from "../topology/sharing";
import { supersededSince } from "./ledger";
import { removeEmpty } from "./refusal";
import type { Ledger } from "./state";

/**
 * Removes what left the program, once its queues are proved empty. Pulumi's deletes follow, but they never
 * take a queue, and they miss what a killed update created.
 */
export async function removeLeaving(vhost: LiveVhost, leaving: Leaving, live: LiveTopology): Promise<void> {
  await removeEmpty(vhost, leaving.holders);
  const keys = indexByKey(objectsOf(leaving.topology));
  for (const objects of [live.bindings, live.policies, live.exchanges]) {
    await Promise.all(objects.filter((object) => keys.has(keyOf(object))).map((object) => vhost.remove(object)));
  }
}

/** Removes all that the stack has in a vhost, or throws and removes nothing. Resolves to whether the vhost may go too. */
export async function tearDown(vhost: LiveVhost, manifest: Manifest, ledger: Ledger): Promise<boolean> {
  const live = await vhost.read();
  if (!live) return false;
  const leaving = allLeaves(manifest, ledger, live);
  await removeLeaving(vhost, leaving, live);
  return leaving.ownsVhost;
}

export function allLeaves(manifest: Manifest, ledger: Ledger, live: LiveTopology): Leaving & { ownsVhost: boolean } {
  const { components } = manifest;
  const ours = [...supersededSince(ledger, 0), ...components];
  const ownsVhost = ledger.ownsVhost && !hostsAnotherStack(ours, manifest.namespace, live);
  const { topology, holders } = whatLeaves(components, { ...manifest, components: [] }, live);
  const foreign = ownsVhost ? foreignHolders(manifest, holders, live) : [];
  return { topology, holders: [...holders, ...foreign], ownsVhost };
}

/** Deleting a vhost deletes what applications declared in it, too. An exclusive queue promises nothing. */
function foreignHolders(manifest: Manifest, ours: readonly Holder[], live: LiveTopology): Holder[] {
  const known = new Set(ours.map(({ object }) => keyOf(object)));
  const internal = indexByKey(manifest.components.flatMap(({ topology }) => topology.exchanges));
  return [...live.queues.filter(({ exclusive }) => !exclusive), ...live.exchanges.filter(holdsMessages)]
    .filter((object) => !known.has(keyOf(object)) && !internal.has(keyOf(object)))
    .map((object) => ({ object, owner: { kind: "VirtualHost", name: manifest.vhost }, force: manifest.forceDestroy }));
}
