import { queuesOf } from "../topology/retired";
import { holdsMessages } from "../topology/leaving";
import type { Component, Manifest, Queue, Topology } from "../topology/model";
import { indexByKey, keyOf } from "../topology/objects";
import { browse } from "./browse";
import { countDelayed, readDepth } from "./depth";
import type { LiveVhost } from "./live-vhost";

/** Parked messages past this many are counted under the VirtualHost. */
const MAX_PARKED_TO_ATTRIBUTE = 1000;

export interface QueueStatus {
  readonly name: string;
  readonly role: NonNullable<Queue["role"]> | "plain";
  readonly retired: boolean;
  readonly missing: boolean;
  readonly messages: number;
  readonly held: number;
  readonly consumers: number;
}

export interface ComponentStatus {
  readonly vhost: string;
  readonly kind: Component["kind"];
  readonly name: string;
  readonly waiting: number;
  readonly held: number;
  readonly parked: number;
  readonly deadLettered: number;
  readonly consumers: number;
  readonly queues: readonly QueueStatus[];
}

export async function readStatus(vhost: LiveVhost, manifest: Manifest): Promise<ComponentStatus[]> {
  const live = await vhost.readExisting();
  const components = manifest.components.filter(({ kind }) => kind !== "Exchange" && kind !== "Policy");
  const queues = await Promise.all(components.map((component) => readQueues(vhost, component, live)));
  const parking = queues.flat().find(({ role }) => role === "parked");
  const origins = parking?.messages ? await parkedOrigins(vhost, parking.name) : [];
  const parkedBy = origins
    .map((origin) => components.find((component) => isOrigin(component, origin)))
    .filter((owner) => owner !== undefined);

  return Promise.all(
    components.map(async (component, index) => {
      const own = queues[index] ?? [];
      const sum = (count: "messages" | "held" | "consumers", ...roles: QueueStatus["role"][]): number =>
        own
          .filter(({ role }) => roles.length === 0 || roles.includes(role))
          .reduce((total, queue) => total + queue[count], 0);
      const inPlugin = component.topology.exchanges.some(holdsMessages) ? await countDelayed(vhost, component.name) : 0;
      const unattributed = Math.max(sum("messages", "parked") - parkedBy.length, 0);
      return {
        vhost: vhost.name,
        kind: component.kind,
        name: component.name,
        waiting: sum("messages", "wait", "work", "plain") + inPlugin,
        held: sum("held"),
        parked: parkedBy.filter((owner) => owner === component).length + unattributed,
        deadLettered: sum("messages", "dead"),
        consumers: sum("consumers"),
        queues: own,
      };
    }),
  );
}

function readQueues(vhost: LiveVhost, component: Component, live: Topology): Promise<QueueStatus[]> {
  const present = indexByKey(live.queues);
  return Promise.all(
    queuesOf(component, live).map(async (queue) => {
      const depth = present.has(keyOf(queue)) ? await readDepth(vhost, queue.name) : undefined;
      return {
        name: queue.name,
        role: queue.role ?? "plain",
        retired: !component.topology.queues.includes(queue),
        missing: !depth,
        messages: depth ? depth.ready + depth.unacknowledged : 0,
        held: depth?.held ?? 0,
        consumers: depth?.consumers ?? 0,
      };
    }),
  );
}

/** The exchange that each parked message was last sent to. Looking is safe: the queue's delivery limit is endless. */
async function parkedOrigins(vhost: LiveVhost, queue: string): Promise<string[]> {
  const channel = await vhost.channel();
  const { messageCount } = await channel.checkQueue(queue);
  const origins: string[] = [];
  for await (const batch of browse(channel, queue, Math.min(messageCount, MAX_PARKED_TO_ATTRIBUTE)))
    origins.push(...batch.map(({ fields }) => fields.exchange));
  await channel.close();
  return origins;
}

function isOrigin({ topology }: Component, exchange: string): boolean {
  return topology.exchanges.some(({ name, role }) => role && name === exchange);
}
