import type { Binding, BrokerObject, Component, Queue, Topology } from "./model";
import { names, waitQueuePattern } from "./names";
import { indexByKey, keyOf, objectsOf, settingsText } from "./objects";

export interface Drift {
  readonly missing: readonly BrokerObject[];
  readonly different: readonly { readonly planned: BrokerObject; readonly live: BrokerObject }[];
}

export function compare(planned: readonly BrokerObject[], live: ReadonlyMap<string, BrokerObject>): Drift {
  return {
    missing: planned.filter((object) => !live.has(keyOf(object))),
    different: planned.flatMap((object) => {
      const found = live.get(keyOf(object));
      return found && settingsText(found) !== settingsText(object) ? [{ planned: object, live: found }] : [];
    }),
  };
}

/** Bindings on our switches that the plan lacks. Each would duplicate or divert every message. */
export function strayBindings<T extends Binding>(planned: Topology, live: readonly T[]): T[] {
  const switches = new Set(planned.exchanges.filter(({ role }) => role === "switch").map(({ name }) => name));
  const wanted = indexByKey(planned.bindings);
  return live.filter((binding) => switches.has(binding.source) && !wanted.has(keyOf(binding)));
}

export function hasDrifted(planned: Topology, live: Topology): boolean {
  const { missing, different } = compare(objectsOf(planned), indexByKey(objectsOf(live)));
  return missing.length + different.length + strayBindings(planned, live.bindings).length > 0;
}

/**
 * A component's wait queues that are no longer in its plan. They are found on the broker and not in state,
 * which knows nothing of a queue that a killed update created.
 */
export function retiredQueues(component: Component, live: Topology): Queue[] {
  if (!component.delivery) return [];
  const pattern = new RegExp(waitQueuePattern(component.name));
  const gate = names.gate(component.name);
  const planned = indexByKey(component.topology.queues);
  return live.queues
    .filter(
      (queue) =>
        queue.arguments["x-dead-letter-exchange"] === gate && pattern.test(queue.name) && !planned.has(keyOf(queue)),
    )
    .map((queue) => ({ ...queue, role: "wait" }));
}
