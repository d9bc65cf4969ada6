import type { Exchange, Policy, Queue, Table } from "./model";

export const QUEUE_SETTINGS = [
  "message-ttl",
  "expires",
  "max-length",
  "max-length-bytes",
  "delivery-limit",
  "overflow",
  "dead-letter-exchange",
  "dead-letter-routing-key",
  "dead-letter-strategy",
] as const;

export type QueueSetting = (typeof QUEUE_SETTINGS)[number];

export interface Setting {
  readonly value: Table[string];
  /** Who set it, such as `policy "ttl"`. */
  readonly origin: string;
}

/** The broker skips a whole policy when it has one of these keys for the queue's type. */
const UNSUPPORTED_KEYS: Readonly<Record<string, RegExp>> = {
  classic:
    /^(dead-letter-strategy|delivery-limit|target-group-size|initial-cluster-size|max-age|max-in-memory-.*|stream-.*)$/,
  quorum: /^(ha-.*|queue-mode|queue-version|queue-master-locator|max-priority|max-age|stream-.*)$/,
};

export function queueTypeOf(queue: Queue): string {
  return String(queue.arguments["x-queue-type"]);
}

export function unsupportedKey(policy: Policy, queue: Queue): string | undefined {
  return Object.keys(policy.definition).find((key) => UNSUPPORTED_KEYS[queueTypeOf(queue)]?.test(key));
}

/**
 * Works out which settings apply, as the broker does. The broker's own report comes with its statistics,
 * seconds late, and a preview has no broker to ask.
 */
export class Policies {
  readonly #policies: readonly CompiledPolicy[];
  readonly #operatorPolicies: readonly CompiledPolicy[];

  constructor(policies: readonly Policy[], operatorPolicies: readonly Policy[] = []) {
    this.#policies = compile(policies);
    this.#operatorPolicies = compile(operatorPolicies);
  }

  /** The policies whose pattern and scope take in the object, highest priority first. */
  matching(object: Queue | Exchange): Policy[] {
    return matching(this.#policies, object);
  }

  governing(object: Queue | Exchange): Policy | undefined {
    return governing(this.#policies, object);
  }

  /** The policy and the operator policy that apply. */
  inForce(queue: Queue): Policy[] {
    return [this.governing(queue), governing(this.#operatorPolicies, queue)].filter((policy) => policy !== undefined);
  }

  alternateOf(exchange: Exchange): Setting | undefined {
    const key = "alternate-exchange";
    return fromArgument(exchange, key) ?? fromPolicy("policy", this.governing(exchange), key);
  }

  settingsOf(queue: Queue): Partial<Record<QueueSetting, Setting>> {
    const policy = this.governing(queue);
    const operatorPolicy = governing(this.#operatorPolicies, queue);
    const settings: Partial<Record<QueueSetting, Setting>> = {};
    for (const key of QUEUE_SETTINGS) {
      const argument = fromArgument(queue, `x-${key}`);
      const byPolicy = [fromPolicy("operator policy", operatorPolicy, key), fromPolicy("policy", policy, key)];
      const policyWins = key === "overflow" && queueTypeOf(queue) === "quorum";
      const candidates = (policyWins ? [...byPolicy, argument] : [argument, ...byPolicy]).filter(
        (one) => one !== undefined,
      );
      const numeric = candidates.every(({ value }) => typeof value === "number");
      settings[key] = numeric ? candidates.sort((a, b) => Number(a.value) - Number(b.value))[0] : candidates[0];
    }
    return settings;
  }
}

interface CompiledPolicy {
  readonly policy: Policy;
  readonly regex: RegExp | undefined;
}

/** Undefined for syntax that only the broker's PCRE knows, apart from the common leading (?i). */
export function compilePattern(pattern: string): RegExp | undefined {
  try {
    return pattern.startsWith("(?i)") ? new RegExp(pattern.slice(4), "i") : new RegExp(pattern);
  } catch {
    return undefined;
  }
}

function compile(policies: readonly Policy[]): CompiledPolicy[] {
  return [...policies]
    .sort((a, b) => b.priority - a.priority)
    .map((policy) => ({ policy, regex: compilePattern(policy.pattern) }));
}

function matching(policies: readonly CompiledPolicy[], object: Queue | Exchange): Policy[] {
  const scopes = object.kind === "queue" ? ["all", "queues", `${queueTypeOf(object)}_queues`] : ["all", "exchanges"];
  return policies
    .filter(({ policy, regex }) => scopes.includes(policy.applyTo) && regex?.test(object.name))
    .map(({ policy }) => policy);
}

function governing(policies: readonly CompiledPolicy[], object: Queue | Exchange): Policy | undefined {
  return matching(policies, object).find((policy) => object.kind === "exchange" || !unsupportedKey(policy, object));
}

function fromArgument(object: Queue | Exchange, key: string): Setting | undefined {
  const value = object.arguments[key];
  return value === undefined ? undefined : { value, origin: `argument ${key}` };
}

function fromPolicy(kind: string, policy: Policy | undefined, key: string): Setting | undefined {
  const value = policy?.definition[key];
  return policy && value !== undefined ? { value, origin: `${kind} "${policy.name}"` } : undefined;
}
