import { compare, strayBindings } from "../topology/drift";
import type { Binding, Manifest } from "../topology/model";
import { indexByKey, keyOf, objectsOf, referencesOf, wholeTopology } from "../topology/objects";
import { creationOrder } from "../topology/order";
import { handOver, pendingHandovers } from "./handover";
import type { LiveBinding, LiveTopology, LiveVhost } from "./live-vhost";

/**
 * Creates what is missing, corrects policies and sweeps the switches, in the order that Pulumi would.
 * Pulumi acts on its state, which after a killed update is not what the broker has. Its own steps are
 * idempotent, so it can follow this with no harm.
 */
export async function converge(vhost: LiveVhost, manifest: Manifest, live: LiveTopology): Promise<void> {
  const planned = wholeTopology(manifest.components);
  const found = indexByKey(objectsOf(live));
  const { missing, different } = compare(objectsOf(planned), found);
  const pending = new Set([
    ...missing,
    ...different.map((pair) => pair.planned).filter(({ kind }) => kind === "policy"),
  ]);
  const available = new Set([...found.keys(), ...objectsOf(planned).map(keyOf)]);
  const strays = strayBindings(planned, live.bindings);
  const handovers = pendingHandovers(manifest, live);

  async function settle(binding: Binding): Promise<void> {
    await Promise.all(straysOn(binding).map((stray) => vhost.remove(stray)));
    if (pending.has(binding)) await vhost.declare(binding);
  }
  const straysOn = ({ source }: Binding): LiveBinding[] => strays.filter((stray) => stray.source === source);

  for (const { objects } of creationOrder(planned)) {
    const [first, main] = objects;
    if (first?.kind === "binding" && main?.kind === "binding") {
      // While the main side is unbound, the standby carries the traffic and must not be touched.
      const standbyCarries = pending.has(main) && straysOn(main).length === 0;
      for (const binding of standbyCarries ? [main, first] : [first, main]) await settle(binding);
    } else if (first && referencesOf(first).every((end) => available.has(keyOf(end)))) {
      const handover = handovers.get(keyOf(first));
      if (handover) await handOver(vhost, handover);
      else if (pending.has(first)) await vhost.declare(first);
    }
  }
}
