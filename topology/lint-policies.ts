import { Policies, queueTypeOf, unsupportedKey } from "./effective";
import type { Component, Manifest, Policy, Problem, Queue } from "./model";
import { describe, label, wholeTopology } from "./objects";
import { SHIELD_PRIORITY } from "./shapes";

export function lintPolicies({ components }: Manifest): Problem[] {
  const policies = new Policies(wholeTopology(components).policies);
  return components.flatMap((component) =>
    [
      ...component.topology.policies.flatMap(valuesSentAsNumbers),
      ...(component.kind === "Queue"
        ? component.topology.queues.flatMap((queue) => plainQueueMistakes(queue, policies))
        : []),
      ...caughtByAnotherShield(component, policies),
      ...(component.listedQueues ?? []).flatMap((name) => shieldedFromPolicies(name, components)),
    ].map((text) => ({ subject: label(component), text })),
  );
}

/** The provider turns any policy value that looks like an integer into a number, which the broker refuses. */
function valuesSentAsNumbers(policy: Policy): string[] {
  return Object.entries(policy.definition)
    .filter(([, value]) => typeof value === "string" && /^[+-]?\d+$/.test(value))
    .map(
      ([key, value]) => `its ${key} is "${value}", which @pulumi/rabbitmq would send as a number: add a letter to it`,
    );
}

function caughtByAnotherShield({ topology }: Component, policies: Policies): string[] {
  const own = new Set(topology.policies.map(({ name }) => name));
  return topology.queues.flatMap((queue) => {
    const shield = policies
      .matching(queue)
      .find(({ name, priority }) => priority === SHIELD_PRIORITY && !own.has(name));
    return shield ? [`${describe(queue)} has a name that ${describe(shield)} reserves: choose another name`] : [];
  });
}

function shieldedFromPolicies(queue: string, components: readonly Component[]): string[] {
  const owner = components.find(({ topology }) => topology.queues.some(({ name, role }) => role && name === queue));
  return owner ? [`queue "${queue}" of ${label(owner)} takes no other policy: use that component's arguments`] : [];
}

/** Each of these the broker accepts, and then silently does something else. */
function plainQueueMistakes(queue: Queue, policies: Policies): string[] {
  const mistakes: string[] = [];
  const [first, second] = policies.matching(queue);
  const unsupported = first && unsupportedKey(first, queue);
  if (first && first.priority === second?.priority) {
    mistakes.push(`${describe(first)} and ${describe(second)} both match with priority ${first.priority}: raise one`);
  }
  if (unsupported) {
    mistakes.push(
      `${describe(first)} sets ${unsupported}, so the broker skips it for a ${queueTypeOf(queue)} queue: remove that setting, or set the policy's queueType`,
    );
  }
  const settings = policies.settingsOf(queue);
  const { overflow, "dead-letter-strategy": strategy, "dead-letter-routing-key": key } = settings;
  if (overflow?.value === "reject-publish-dlx" && queueTypeOf(queue) === "quorum") {
    mistakes.push(
      `${overflow.origin} is "reject-publish-dlx", which quorum queues lack: use type "classic", or another overflow`,
    );
  }
  if (strategy?.value === "at-least-once" && overflow?.value !== "reject-publish") {
    mistakes.push(
      `${strategy.origin} asks for at-least-once, which drop-head turns off: set overflow to "reject-publish"`,
    );
  }
  const needsExchange = key ?? strategy;
  if (needsExchange && !settings["dead-letter-exchange"]) {
    mistakes.push(
      `${needsExchange.origin} is "${needsExchange.value}", but nothing is dead-lettered: add a deadLetterExchange`,
    );
  }
  return mistakes;
}
