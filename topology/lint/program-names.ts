import type { Component, Exchange, Manifest, Problem, Queue } from "../model";
import { byteLength, MAX_NAME_BYTES } from "../names";
import { describe, keyOf, label, objectsOf } from "../objects";

/** Checks the names that components derive, too. One line of each kind is enough to fix a component's name. */
export function lintNames({ components, namespace }: Manifest): Problem[] {
  const owners = new Map<string, Component>();
  return components.flatMap((component) => {
    const named = [...component.topology.exchanges, ...component.topology.queues];
    const reserved = component.kind === "VirtualHost" ? ["amq."] : ["amq.", `${namespace}.`];
    const texts = [tooLong(named), usesReserved(named, reserved), claimedTwice(component, owners)];
    return texts.filter((text) => text !== undefined).map((text) => ({ subject: label(component), text }));
  });
}

function tooLong(named: readonly (Exchange | Queue)[]): string | undefined {
  const longest = [...named].sort((a, b) => byteLength(b.name) - byteLength(a.name))[0];
  const excess = byteLength(longest?.name ?? "") - MAX_NAME_BYTES;
  if (!longest || excess <= 0) return undefined;
  return `the name of ${describe(longest)} is over RabbitMQ's limit of ${MAX_NAME_BYTES} bytes: shorten it by ${excess}`;
}

function usesReserved(named: readonly (Exchange | Queue)[], prefixes: readonly string[]): string | undefined {
  for (const prefix of prefixes) {
    const object = named.find(({ name }) => name.startsWith(prefix));
    if (object) return `${describe(object)} starts with "${prefix}", which is reserved: choose another name`;
  }
  return undefined;
}

/** Creating an object adopts one that exists, so two owners would delete each other's. */
function claimedTwice(component: Component, owners: Map<string, Component>): string | undefined {
  let text: string | undefined;
  for (const object of objectsOf(component.topology)) {
    const owner = owners.get(keyOf(object));
    if (owner) text ??= `${describe(object)} is claimed twice, also by ${label(owner)}: rename one of them`;
    else owners.set(keyOf(object), component);
  }
  return text;
}
