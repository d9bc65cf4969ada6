import { type Component, type Exchange, type Manifest, PLUGIN_EXCHANGE_TYPE, type Queue, type Topology } from "./model";
import { indexByKey, keyOf, label, objectsOf, topologyOf, wholeTopology } from "./objects";
import { leftovers, withRemnants } from "./remnants";
import { retiredQueues } from "./retired";
import { neededByOthers } from "./sharing";

/** A queue or plugin exchange whose removal would delete what it holds. */
export interface Holder {
  readonly object: Queue | Exchange;
  readonly owner: Pick<Component, "kind" | "name">;
  readonly force: boolean;
}

export interface Leaving {
  /** What earlier versions of the program declared, and neither this one nor a waiting message needs. */
  readonly topology: Topology;
  /** Those that must be empty first. The wait queues of a component that stays are retired instead. */
  readonly holders: readonly Holder[];
}

/** `former` runs from oldest to newest, so the newest forceDestroy counts. */
export function whatLeaves(former: readonly Component[], current: Manifest, live: Topology): Leaving {
  const staying = indexByKey([
    ...objectsOf(wholeTopology(withRemnants(current, live).components)),
    ...neededByOthers(former, current, live),
  ]);
  const retiring = indexByKey(current.components.flatMap((component) => retiredQueues(component, live)));
  const present = indexByKey(objectsOf(live));
  const latest = new Map([...former, ...current.components].map((component) => [label(component), component]));

  const holders = new Map<string, Holder>();
  for (const component of former) {
    const { queues, exchanges } = component.topology;
    const force = current.forceDestroy || (latest.get(label(component)) ?? component).forceDestroy;
    for (const object of [...queues, ...retiredQueues(component, live), ...exchanges.filter(holdsMessages)]) {
      const key = keyOf(object);
      if (staying.has(key) || retiring.has(key) || !present.has(key)) continue;
      holders.set(key, { object, owner: component, force: force || object.role === "probes" });
    }
  }
  const unplanned = leftovers([...latest.values()], current.namespace, live);
  const topology = topologyOf(
    [...unplanned, ...objectsOf(wholeTopology(former))].filter((object) => !staying.has(keyOf(object))),
  );
  return { topology, holders: [...holders.values()] };
}

/** A sibling holds only probes. */
export function holdsMessages(exchange: Exchange): boolean {
  return exchange.type === PLUGIN_EXCHANGE_TYPE && exchange.role !== "sibling";
}
