import { Policies } from "./effective";
import { type Binding, type Exchange, PLUGIN_EXCHANGE_TYPE, type Policy, type Queue, type Topology } from "./model";
import { groupBy } from "./objects";

/** Stands for a key, a header or all headers that could be anything. It matches every binding. */
export const ANY = Symbol("any");

export interface Envelope {
  /** The routing key, and those in CC and BCC. */
  readonly keys: readonly string[] | typeof ANY;
  readonly headers: Readonly<Record<string, unknown>> | typeof ANY;
}

export interface Hop {
  readonly exchange: string;
  readonly envelope: Envelope;
}

/** Answers "where does this message go?", for a planned topology or a live one. */
export class Router {
  readonly policies: Policies;
  readonly #exchanges: Map<string, Exchange>;
  readonly #queues: Map<string, Queue>;
  readonly #bindings: Map<string, Binding[]>;

  constructor(topology: Topology, operatorPolicies: readonly Policy[] = []) {
    this.policies = new Policies(topology.policies, operatorPolicies);
    this.#exchanges = new Map(topology.exchanges.map((exchange) => [exchange.name, exchange]));
    this.#queues = new Map(topology.queues.map((queue) => [queue.name, queue]));
    this.#bindings = groupBy(topology.bindings, ({ source }) => source);
  }

  /** The queues that a message enters. */
  route({ exchange: start, envelope }: Hop): Set<string> {
    if (start === "")
      return new Set([...this.#queues.keys()].filter((name) => envelope.keys === ANY || envelope.keys.includes(name)));
    const queues = new Set<string>();
    const exchanges = new Set([start]);
    for (const name of exchanges) {
      const exchange = this.#exchanges.get(name);
      // Someone else's exchange: a topic matches all that a direct one does.
      const type = exchange ? routingTypeOf(exchange) : "topic";
      const matched = (this.#bindings.get(name) ?? []).filter((binding) => matches(type, binding, envelope));
      for (const { destination, destinationType } of matched)
        (destinationType === "queue" ? queues : exchanges).add(destination);

      // The plugin reports a delayed message as unroutable, and an unknown key may match nothing.
      const mayFallThrough = matched.length === 0 || exchange?.type === PLUGIN_EXCHANGE_TYPE || isOpen(type, envelope);
      const alternate = mayFallThrough && exchange && this.policies.alternateOf(exchange);
      if (alternate) exchanges.add(String(alternate.value));
    }
    return queues;
  }

  /** Where a message goes when it expires in a queue. Undefined if it stays there or is dropped. */
  expire(queueName: string, envelope: Envelope): Hop | undefined {
    const queue = this.#queues.get(queueName);
    const settings = queue && this.policies.settingsOf(queue);
    const exchange = settings?.["dead-letter-exchange"];
    if (!exchange || !settings["message-ttl"]) return undefined;
    const newKey = settings["dead-letter-routing-key"];
    const { keys, headers } = envelope;
    return {
      exchange: String(exchange.value),
      envelope: {
        keys: newKey ? [String(newKey.value)] : keys,
        headers: headers === ANY ? ANY : { ...headers, "x-last-death-reason": "expired" },
      },
    };
  }

  /** Every queue that a message enters when nobody consumes it, in order. */
  journey(start: Hop): string[] {
    const entered = new Set<string>();
    const hops = [start];
    for (const hop of hops) {
      for (const queue of this.route(hop)) {
        const next = !entered.has(queue) && this.expire(queue, hop.envelope);
        entered.add(queue);
        if (next) hops.push(next);
      }
    }
    return [...entered];
  }
}

export function routingTypeOf(exchange: Exchange): string {
  return exchange.type === PLUGIN_EXCHANGE_TYPE ? String(exchange.arguments["x-delayed-type"]) : exchange.type;
}

function isOpen(type: string, { keys, headers }: Envelope): boolean {
  return type !== "fanout" && (type === "headers" ? headers : keys) === ANY;
}

function matches(type: string, binding: Binding, { keys, headers }: Envelope): boolean {
  switch (type) {
    case "direct":
      return keys === ANY || keys.includes(binding.routingKey);
    case "topic":
      return keys === ANY || keys.some((key) => matchesTopic(binding.routingKey, key));
    case "headers":
      return headers === ANY || matchesHeaders(binding, headers);
    default:
      // A fanout, or a plugin's type that might pick any binding.
      return true;
  }
}

export function matchesTopic(pattern: string, key: string): boolean {
  const words = key === "" ? [] : key.split(".");
  // reached[i]: the pattern so far can take exactly the first i words.
  let reached = [true, ...words.map(() => false)];
  for (const part of pattern === "" ? [] : pattern.split(".")) {
    const before = reached;
    const first = before.indexOf(true);
    if (first < 0) return false;
    reached = before.map((_, i) =>
      part === "#" ? i >= first : before[i - 1] === true && (part === "*" || part === words[i - 1]),
    );
  }
  return reached[words.length] === true;
}

function matchesHeaders(binding: Binding, headers: Readonly<Record<string, unknown>>): boolean {
  const mode = String(binding.arguments["x-match"] ?? "all");
  const results = Object.entries(binding.arguments)
    .filter(([name]) => name !== "x-match" && (mode.endsWith("-with-x") || !name.startsWith("x-")))
    .map(([name, value]) => headers[name] === ANY || headers[name] === value);
  return mode.startsWith("any") ? results.includes(true) : !results.includes(false);
}
