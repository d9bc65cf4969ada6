import type { Binding, Exchange, Policy, Queue, Topology } from "./model";

/** What other people's objects can be beyond the model. A planned topology fits these types as it is. */

export interface Lifetime {
  /** Defaults to true. */
  readonly durable?: boolean;
  /** Defaults to false. */
  readonly autoDelete?: boolean;
}

export interface Written {
  /** The arguments or definition as written. The model's table has a null, a list or a nested table as JSON text. */
  readonly written?: Readonly<Record<string, unknown>>;
}

export type DeclaredQueue = Queue & Lifetime & Written;
export type DeclaredExchange = Exchange & Lifetime & Written;
export type DeclaredPolicy = Policy & Written;

export interface DeclaredTopology extends Topology {
  readonly exchanges: readonly DeclaredExchange[];
  readonly queues: readonly DeclaredQueue[];
  readonly bindings: readonly Binding[];
  readonly policies: readonly DeclaredPolicy[];
}

/** Every vhost has these, and exports leave them out. */
export const BUILT_IN_EXCHANGES: ReadonlyMap<string, string> = new Map([
  ["amq.direct", "direct"],
  ["amq.fanout", "fanout"],
  ["amq.headers", "headers"],
  ["amq.match", "headers"],
  ["amq.topic", "topic"],
  ["amq.rabbitmq.trace", "topic"],
  ["amq.rabbitmq.log", "topic"],
  ["amq.rabbitmq.event", "topic"],
]);
