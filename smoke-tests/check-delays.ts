import { formatDuration } from "../topology/duration";
import { holdsMessages } from "../topology/leaving";
import type { Component, Delivery } from "../topology/model";
import { names, PROBE_HEADERS, PROBE_KEY } from "../topology/names";
import { failed, type Finding } from "./check";
import type { Inspection } from "./inspection";
import type { Probe, Prober } from "./prober";

/** Measured for a plugin exchange that lists no delay within the limit. */
const PLUGIN_SAMPLE_MS = 1000;

export interface Limits {
  /** Longer delays are checked, not measured. */
  readonly maxWaitMs: number;
  /** How late a probe may be. It may never be early. */
  readonly toleranceMs: number;
}

interface Route {
  /** Where a probe enters to wait for its delay. */
  readonly entry: Probe;
  /** Where a probe enters to try the rest of the route without waiting. */
  readonly shortcut: Probe;
  readonly note?: string;
}

export function delaysToCheck({ delivery, topology }: Component, { maxWaitMs }: Limits): readonly number[] {
  const listed = delivery?.delaysMs ?? [];
  const needsSample =
    topology.exchanges.some(holdsMessages) && listed.every((ms) => ms > maxWaitMs) && PLUGIN_SAMPLE_MS < maxWaitMs;
  return needsSample ? [PLUGIN_SAMPLE_MS, ...listed] : listed;
}

/** Times one delay of a component whose wiring is sound. */
export async function checkDelay(
  component: Component,
  delayMs: number,
  limits: Limits,
  inspection: Inspection,
  prober: Prober,
): Promise<Finding> {
  const route = await routeOf(component, inspection, prober);
  const measuring = delayMs <= limits.maxWaitMs;
  // Publishers send x-delay as a number or as text.
  const spellings =
    component.kind === "DelayedExchange" ? [{ "x-delay": delayMs }, { "x-delay": String(delayMs) }] : [{}];
  const probes = measuring
    ? spellings.map((headers) => ({ ...route.entry, headers: { ...route.entry.headers, ...headers } }))
    : [route.shortcut];

  const reached = probes.flatMap((probe) => realQueuesReached(probe, component, inspection))[0];
  if (reached !== undefined)
    return failed(`not probed, since the probe would reach queue "${reached}": remove the binding that leads there`);

  const waitMs = measuring ? delayMs : 0;
  const results = await Promise.all(probes.map((probe) => prober.time(probe, waitMs + limits.toleranceMs)));
  const where = `exchange "${probes[0]?.exchange}"`;
  if (results.includes("refused"))
    return failed(`${where} refused the probe: its wait queue is full or down, so raise its limit or check the broker`);
  if (results.includes("overdue")) {
    return failed(
      `a probe sent to ${where} was over ${formatDuration(limits.toleranceMs)} late: look for a backlog with "rabbitmq-delay status", or raise --tolerance`,
    );
  }
  if (!measuring)
    return {
      status: "checked",
      detail: ["longer than --max-wait: settings and route checked", route.note].filter(Boolean).join("; "),
    };

  const times = results.map(Number);
  const first = Math.min(...times);
  if (first < delayMs)
    return {
      ...failed(`a probe sent to ${where} came early: look for a policy that lowers the TTL`),
      measuredMs: first,
    };
  return { status: "measured", measuredMs: Math.max(...times), detail: route.note };
}

async function routeOf(component: Component, inspection: Inspection, prober: Prober): Promise<Route> {
  const { entry } = component.delivery as Delivery;
  const at = (exchange: string): Probe => ({ exchange, routingKey: PROBE_KEY, headers: {} });
  const plugin = component.topology.exchanges.find(holdsMessages);
  if (!plugin) return { entry: at(entry), shortcut: at(names.gate(component.name)) };

  // The plugin has no gate, so the probe needs a key that only this run is bound to. A fanout has none.
  const direct = { exchange: entry, routingKey: prober.queue, headers: { [prober.queue]: "true" } };
  if (
    plugin.arguments["x-delayed-type"] !== "fanout" &&
    realQueuesReached(direct, component, inspection).length === 0
  ) {
    await prober.listenTo(entry, direct.routingKey, { "x-match": "all", ...direct.headers });
    return { entry: direct, shortcut: direct };
  }
  const sibling = at(names.pluginSibling(component.name));
  return {
    entry: sibling,
    shortcut: sibling,
    note: `probed on sibling exchange "${sibling.exchange}", since any key on "${entry}" could reach a consumer`,
  };
}

/** Worked out on the live topology before each probe, so that not even a broken one lets it out. */
function realQueuesReached(
  { exchange, routingKey, headers }: Probe,
  component: Component,
  { liveRouter, namespace }: Inspection,
): string[] {
  const harmless = [names.probes(namespace), ...component.topology.queues.map(({ name }) => name)];
  const envelope = { keys: [routingKey, PROBE_KEY], headers: { ...headers, ...PROBE_HEADERS } };
  return liveRouter.journey({ exchange, envelope }).filter((queue) => !harmless.includes(queue));
}
