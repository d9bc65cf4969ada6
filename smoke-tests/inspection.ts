import type { LiveTopology, LiveVhost } from "../broker/live-vhost";
import type { BrokerObject, Component, Manifest } from "../topology/model";
import { names } from "../topology/names";
import { indexByKey, objectsOf, wholeTopology } from "../topology/objects";
import { withRemnants } from "../topology/remnants";
import { Router } from "../topology/routing";

/** A vhost as it was planned and as it is. */
export interface Inspection {
  readonly vhost: LiveVhost;
  readonly namespace: string;
  /** With the remnants that they still need. */
  readonly components: readonly Component[];
  readonly live: LiveTopology;
  readonly found: ReadonlyMap<string, BrokerObject>;
  readonly planned: ReadonlyMap<string, BrokerObject>;
  readonly liveRouter: Router;
  readonly plannedRouter: Router;
}

export async function inspect(vhost: LiveVhost, manifest: Manifest): Promise<Inspection> {
  const [live, operatorPolicies] = await Promise.all([vhost.readExisting(), vhost.operatorPolicies()]);
  const { components, namespace } = withRemnants(manifest, live);
  const planned = wholeTopology(components);
  // Other smoke runs come and go, and are no part of the topology.
  const bindings = live.bindings.filter(({ destination }) => !destination.startsWith(names.smokeRun(namespace, "")));
  return {
    vhost,
    namespace,
    components,
    live: { ...live, bindings },
    found: indexByKey(objectsOf(live)),
    planned: indexByKey(objectsOf(planned)),
    liveRouter: new Router({ ...live, bindings }, operatorPolicies),
    plannedRouter: new Router(planned),
  };
}
