import { retiredQueues } from "../topology/retired";
import type { Manifest, Topology } from "../topology/model";
import { messagesIn, readDepth } from "./depth";
import { deleteIfEmpty } from "./emptiness";
import type { LiveVhost } from "./live-vhost";

export interface PruneResult {
  readonly queue: string;
  readonly removed: boolean;
  /** Why it was kept. */
  readonly reason?: string;
}

/** Removes each retired wait queue that nothing routes to and that is proved empty. */
export async function prune(vhost: LiveVhost, manifest: Manifest): Promise<PruneResult[]> {
  return Promise.all(
    retired(manifest, await vhost.readExisting()).map(async ({ queue, routed }) => {
      if (routed) return { queue, removed: false, reason: 'a binding still routes to it: run "pulumi up"' };
      const depth = (await deleteIfEmpty(vhost, [queue])).get(queue);
      if (!depth) return { queue, removed: true };
      return {
        queue,
        removed: false,
        reason: depth.consumers > 0 ? "it has a consumer" : `${messagesIn(depth)} still waiting`,
      };
    }),
  );
}

/** A quick look, not a proof. */
export async function worthPruning(vhost: LiveVhost, manifest: Manifest, live: Topology): Promise<boolean> {
  const unrouted = retired(manifest, live).filter(({ routed }) => !routed);
  const depths = await Promise.all(unrouted.map(({ queue }) => readDepth(vhost, queue)));
  return depths.some(({ ready, held, consumers }) => ready + held + consumers === 0);
}

function retired({ components }: Manifest, live: Topology): { queue: string; routed: boolean }[] {
  const routed = new Set(
    live.bindings.filter((binding) => binding.destinationType === "queue").map(({ destination }) => destination),
  );
  return components
    .flatMap((component) => retiredQueues(component, live))
    .map(({ name }) => ({ queue: name, routed: routed.has(name) }));
}
