import { distance } from "fastest-levenshtein";
import { MAX_TTL_MS } from "../duration";

/** What RabbitMQ 3.7 to 4.3 and their bundled plugins accept. */

/** Gives what to write instead, or undefined when the value is fine. */
export type Check = (value: unknown) => string | undefined;

const anything: Check = () => undefined;
const text: Check = (value) => (typeof value === "string" ? undefined : "text in double quotes");
const oneOf =
  (...values: readonly unknown[]): Check =>
  (value) =>
    values.includes(value) ? undefined : values.map((one) => JSON.stringify(one)).join(" or ");
const whole =
  (min = -Infinity, max = Infinity): Check =>
  (value) => {
    if (typeof value !== "number" || !Number.isInteger(value)) return "a whole number, without quotes";
    return value < min ? `${min} or more` : value > max ? `${max} or less` : undefined;
  };
const age: Check = (value) =>
  typeof value === "string" && /^0*[1-9]\d*[YMDhms]$/.test(value) ? undefined : 'an age such as "7D" or "12h"';

type Checks = ReadonlyMap<string, Check>;

function checks(checked: Record<string, Check>, unchecked = ""): Checks {
  const others = unchecked.match(/\S+/g) ?? [];
  return new Map([...Object.entries(checked), ...others.map((key) => [key, anything] as const)]);
}

const SHARED = {
  "message-ttl": whole(0),
  expires: whole(1),
  "dead-letter-exchange": text,
  "dead-letter-routing-key": text,
  "dead-letter-strategy": oneOf("at-most-once", "at-least-once"),
  "max-length": whole(0),
  "max-length-bytes": whole(0),
  "max-in-memory-length": whole(0),
  "max-in-memory-bytes": whole(0),
  overflow: oneOf("drop-head", "reject-publish", "reject-publish-dlx"),
  "queue-mode": oneOf("default", "lazy"),
  "queue-version": oneOf(1, 2),
  "queue-leader-locator": oneOf("client-local", "balanced", "random", "least-leaders"),
  "max-age": age,
  "stream-max-segment-size-bytes": whole(0),
  "stream-filter-size-bytes": whole(0),
  "initial-cluster-size": whole(0),
};

export const POLICY_KEYS = checks(
  { ...SHARED, "alternate-exchange": text, "delivery-limit": whole(), "consumer-timeout": whole(0) },
  `ha-mode ha-params ha-sync-mode ha-sync-batch-size ha-promote-on-failure ha-promote-on-shutdown queue-master-locator
   federation-upstream federation-upstream-set federation-upstream-pattern shards-per-node routing-key target-group-size
   consumer-disconnected-timeout delayed-retry-type delayed-retry-min delayed-retry-max selector-fields
   selector-field-max-bytes remote-dc-replicate`,
);

export const NOT_FOR_OPERATORS = /^(dead-letter-.*|alternate-exchange|federation-.*|queue-mode|max-age)$/;

export const QUEUE_ARGUMENTS = checks(
  {
    ...Object.fromEntries(Object.entries(SHARED).map(([key, check]) => [`x-${key}`, check])),
    "x-message-ttl": whole(0, MAX_TTL_MS),
    "x-expires": whole(1, MAX_TTL_MS),
    "x-max-priority": whole(0, 255),
    "x-single-active-consumer": oneOf(true, false),
    "x-quorum-initial-group-size": whole(1),
    "x-queue-type": oneOf(
      ...["classic", "quorum", "stream"].flatMap((type) => [type, `rabbit_${type}_queue`]),
      "rabbit_mqtt_qos0_queue",
      "undefined",
    ),
  },
  `x-delivery-limit x-queue-master-locator x-consumer-timeout x-consumer-disconnected-timeout x-delayed-retry-type
   x-delayed-retry-min x-delayed-retry-max x-quorum-target-group-size x-internal-purpose x-message-deduplication`,
);

/** The broker refuses these arguments on a queue of the type. */
export const FOREIGN_ARGUMENTS: ReadonlyMap<string, RegExp> = new Map([
  [
    "classic",
    /^x-(dead-letter-strategy|delivery-limit|max-in-memory-(length|bytes)|quorum-initial-group-size|max-age|initial-cluster-size|stream-max-segment-size-bytes)$/,
  ],
  [
    "quorum",
    /^x-(max-priority|queue-(mode|version|master-locator)|max-age|initial-cluster-size|stream-max-segment-size-bytes)$/,
  ],
  [
    "stream",
    /^x-(message-ttl|expires|dead-letter-(exchange|routing-key|strategy)|max-(length|priority|in-memory-(length|bytes))|overflow|delivery-limit|queue-(mode|version|master-locator)|single-active-consumer|quorum-initial-group-size)$/,
  ],
]);

export const EXCHANGE_ARGUMENTS = checks(
  { "alternate-exchange": text },
  `x-delayed-type hash-header hash-property x-recent-history-length x-cache-size x-cache-ttl x-cache-persistence
   x-internal-purpose x-max-hops`,
);

export const CORE_EXCHANGE_TYPES: readonly string[] = ["direct", "topic", "fanout", "headers"];
export const checkMatchMode = oneOf("all", "any", "all-with-x", "any-with-x");
export const checkScope = oneOf("all", "exchanges", "queues", "classic_queues", "quorum_queues", "streams");

const SHORT_FORMS = new Map([
  ["ttl", "message ttl"],
  ["msg ttl", "message ttl"],
  ["delay", "message ttl"],
  ["expiration", "message ttl"],
  ["dlx", "dead letter exchange"],
  ["dead letter", "dead letter exchange"],
  ["dead exchange", "dead letter exchange"],
  ["dead letter queue", "dead letter exchange"],
  ["dlk", "dead letter routing key"],
  ["dlx routing key", "dead letter routing key"],
  ["dead letter key", "dead letter routing key"],
  ["dead routing key", "dead letter routing key"],
  ["ae", "alternate exchange"],
  ["alternative exchange", "alternate exchange"],
]);

/** Makes a function that finds the known key that an unknown one was meant to be. */
export function speller(known: Checks): (key: string) => string | undefined {
  const spellings = [...known.keys()].map((key) => ({ key, forms: formsOf(key) }));
  const meantFor = (key: string): string | undefined => {
    const forms = formsOf(key);
    const distances = spellings.map((one) => Math.min(...forms.map((form, i) => distance(form, one.forms[i] ?? ""))));
    const least = Math.min(...distances);
    return least <= (key.length < 10 ? 1 : 2) ? spellings[distances.indexOf(least)]?.key : undefined;
  };
  const answers = new Map<string, string | undefined>();
  return (key) => {
    if (!answers.has(key)) answers.set(key, key.length > 64 ? undefined : meantFor(key));
    return answers.get(key);
  };
}

/** The words run together, as written and sorted, with no "x" in front. */
function formsOf(key: string): string[] {
  const written = key
    .split(/[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z])/)
    .join(" ")
    .toLowerCase()
    .trim()
    .replace(/^x /, "");
  const words = (SHORT_FORMS.get(written) ?? written).split(" ");
  return [words.join(""), words.sort().join("")];
}
