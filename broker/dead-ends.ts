import type { Component, Manifest, Queue } from "../topology/model";
import { describe, keyOf } from "../topology/objects";
import { Router } from "../topology/routing";
import { ENDLESS_DELIVERIES } from "../topology/shapes";
import type { LiveVhost } from "./live-vhost";

/** A dead-letter queue or the parking queue: where messages wait for an operator. */
export interface DeadEnd {
  readonly vhost: LiveVhost;
  readonly manifest: Manifest;
  readonly owner: Component;
  readonly queue: Queue;
  /** Routes as the broker does now. */
  readonly router: Router;
}

export function deadEndsOf({ components }: Manifest): Pick<DeadEnd, "owner" | "queue">[] {
  return components.flatMap((owner) =>
    owner.topology.queues.filter(({ role }) => role === "dead" || role === "parked").map((queue) => ({ owner, queue })),
  );
}

/** Refuses a queue that is not safe to look into: each look counts as a delivery. */
export async function openDeadEnd(
  vhost: LiveVhost,
  manifest: Manifest,
  { owner, queue }: Pick<DeadEnd, "owner" | "queue">,
): Promise<DeadEnd> {
  const [live, operatorPolicies] = await Promise.all([vhost.readExisting(), vhost.operatorPolicies()]);
  const router = new Router(live, operatorPolicies);
  const found = live.queues.find((one) => keyOf(one) === keyOf(queue));
  if (!found) throw new Error(`${describe(queue)} is missing from the broker: run "pulumi up"`);
  const limit = router.policies.settingsOf(found)["delivery-limit"];
  if (!limit || Number(limit.value) < ENDLESS_DELIVERIES) {
    const cause = limit
      ? `${limit.origin} sets its delivery-limit to ${limit.value}`
      : "it has lost its delivery-limit";
    throw new Error(
      `looking into ${describe(queue)} could delete messages, since ${cause}: "rabbitmq-delay smoke" names the fix`,
    );
  }
  return { vhost, manifest, owner, queue, router };
}
