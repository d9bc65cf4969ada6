import { compare } from "../topology/drift";
import { QUEUE_SETTINGS, type QueueSetting } from "../topology/effective";
import { type Component, type Exchange, PLUGIN_EXCHANGE_TYPE, type Queue } from "../topology/model";
import { describe, destinationOf, indexByKey, keyOf, objectsOf, referencesOf, settingsText } from "../topology/objects";
import { queuesOf } from "../topology/retired";
import { failed, type Finding, warning } from "./check";
import type { Inspection } from "./inspection";

const REPAIR = 'run "pulumi refresh", then "pulumi up"';

/** A lower value refuses publishers sooner, but releases and loses nothing. */
const LENGTH_LIMITS: readonly QueueSetting[] = ["max-length", "max-length-bytes"];

/** Compares a component's objects and effective settings with its plan. */
export function checkWiring(component: Component, inspection: Inspection): Finding[] {
  const { topology } = component;
  const { found, planned, live } = inspection;
  const { missing, different } = compare(objectsOf(topology), found);
  const foreignEnds = objectsOf(topology)
    .flatMap(referencesOf)
    .filter((end) => !planned.has(keyOf(end)) && !found.has(keyOf(end)));
  return [
    ...missing.map((object) => failed(`${describe(object)} is missing: ${REPAIR}`)),
    ...[...new Set(foreignEnds.map(describe))].map((end) =>
      failed(`${end} is missing: have its owner declare it again`),
    ),
    ...different.map((pair) =>
      failed(`${describe(pair.planned)} is ${settingsText(pair.live)}, not ${settingsText(pair.planned)}: ${REPAIR}`),
    ),
    ...foreignBindings(component, inspection),
    ...queuesOf(component, live).flatMap((queue) => changedSettings(queue, inspection)),
    ...topology.exchanges.flatMap((exchange) => changedAlternate(exchange, inspection)),
  ];
}

function foreignBindings(component: Component, { live, planned }: Inspection): Finding[] {
  const { exchanges } = component.topology;
  const internal = indexByKey(exchanges.filter(({ role }) => role));
  const pastTheEntry = indexByKey(
    [...exchanges, ...queuesOf(component, live)].filter(({ role }) => role === "gate" || role === "wait"),
  );
  return live.bindings
    .filter((binding) => !planned.has(keyOf(binding)))
    .filter(
      (binding) =>
        internal.has(keyOf({ kind: "exchange", name: binding.source })) ||
        pastTheEntry.has(keyOf(destinationOf(binding))),
    )
    .map((binding) => failed(`foreign ${describe(binding)} can divert, copy or hurry messages: unbind it`));
}

function changedSettings(queue: Queue, { found, liveRouter, plannedRouter }: Inspection): Finding[] {
  const liveQueue = found.get(keyOf(queue));
  if (liveQueue?.kind !== "queue") return [];
  const wanted = plannedRouter.policies.settingsOf(queue);
  const actual = liveRouter.policies.settingsOf(liveQueue);
  const governing = liveRouter.policies.governing(liveQueue);

  // On a plain queue, what the program leaves unset is the operator's to set.
  return QUEUE_SETTINGS.filter((key) => wanted[key]?.value !== actual[key]?.value && (queue.role ?? wanted[key])).map(
    (key) => {
      const setting = actual[key];
      const culprit =
        setting && !setting.origin.startsWith("argument") ? setting.origin : governing && describe(governing);
      const fix = culprit
        ? `because of ${culprit}: remove it or narrow its pattern`
        : `as no policy applies: ${REPAIR}`;
      const detail = `${describe(queue)} has ${key} ${setting?.value ?? "unset"}, not ${wanted[key]?.value ?? "unset"}, ${fix}`;
      return LENGTH_LIMITS.includes(key) && actual.overflow?.value === "reject-publish"
        ? warning(detail)
        : failed(detail);
    },
  );
}

function changedAlternate(exchange: Exchange, { found, liveRouter, plannedRouter }: Inspection): Finding[] {
  const liveExchange = found.get(keyOf(exchange));
  if (liveExchange?.kind !== "exchange" || (!exchange.role && exchange.type !== PLUGIN_EXCHANGE_TYPE)) return [];
  const wanted = plannedRouter.policies.alternateOf(exchange)?.value;
  const actual = liveRouter.policies.alternateOf(liveExchange)?.value;
  const governing = liveRouter.policies.governing(liveExchange);
  if (wanted === actual || !governing) return [];
  return [
    failed(
      `${describe(exchange)} has alternate-exchange ${actual ?? "unset"}, not ${wanted ?? "unset"}, because of ${describe(governing)}: remove it or narrow its pattern`,
    ),
  ];
}
