import { formatDuration } from "../topology/duration";
import { holdsMessages } from "../topology/leaving";
import type { Component, Exchange } from "../topology/model";
import { names, PROBE_HEADERS, PROBE_KEY } from "../topology/names";
import { failed, type Finding } from "./check";
import type { Inspection } from "./inspection";
import type { Probe, Prober } from "./prober";
import { at, type Timing } from "./timings";

export interface Limits {
  /** Longer delays are checked, not measured. */
  readonly maxWaitMs: number;
  /** How late a probe may be. It may never be early. */
  readonly toleranceMs: number;
}

/** Times one delay of a component whose wiring is sound. */
export async function checkDelay(
  component: Component,
  planned: Timing,
  limits: Limits,
  inspection: Inspection,
  prober: Prober,
): Promise<Finding> {
  const plugin = component.topology.exchanges.find(holdsMessages);
  const timing = plugin ? await aroundConsumers(planned, plugin, component, inspection, prober) : planned;
  const { delayMs, note } = timing;
  const measuring = delayMs <= limits.maxWaitMs;
  const probes = measuring ? timing.probes : [timing.shortcut];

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
      detail: ["longer than --max-wait: settings and route checked", note].filter(Boolean).join("; "),
    };

  const times = results.map(Number);
  const first = Math.min(...times);
  if (first < delayMs)
    return {
      ...failed(`a probe sent to ${where} came early: look for a policy that lowers the TTL`),
      measuredMs: first,
    };
  return { status: "measured", measuredMs: Math.max(...times), detail: note };
}

/** The plugin has no gate, so the probe needs a key that only this run is bound to. A fanout has none. */
async function aroundConsumers(
  timing: Timing,
  plugin: Exchange,
  component: Component,
  inspection: Inspection,
  prober: Prober,
): Promise<Timing> {
  const through = (way: Probe): Timing => ({
    ...timing,
    probes: timing.probes.map(({ headers }) => ({ ...way, headers: { ...way.headers, ...headers } })),
    shortcut: way,
  });
  const direct = { exchange: plugin.name, routingKey: prober.queue, headers: { [prober.queue]: "true" } };
  if (
    plugin.arguments["x-delayed-type"] !== "fanout" &&
    realQueuesReached(direct, component, inspection).length === 0
  ) {
    await prober.listenTo(plugin.name, direct.routingKey, { "x-match": "all", ...direct.headers });
    return through(direct);
  }
  const sibling = names.pluginSibling(component.name);
  return {
    ...through(at(sibling)),
    note: `probed on sibling exchange "${sibling}", since any key on "${plugin.name}" could reach a consumer`,
  };
}

/** Worked out on the live topology before each probe, so that not even a broken one lets it out. */
function realQueuesReached(
  { exchange, routingKey, headers, keys = [] }: Probe,
  component: Component,
  { liveRouter, namespace }: Inspection,
): string[] {
  const waits = component.topology.queues.filter(({ role }) => role === "wait");
  const harmless = [names.probes(namespace), ...waits.map(({ name }) => name)];
  const envelope = { keys: [routingKey, PROBE_KEY, ...keys], headers: { ...headers, ...PROBE_HEADERS } };
  return liveRouter.journey({ exchange, envelope }).filter((queue) => !harmless.includes(queue));
}
