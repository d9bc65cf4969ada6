import { formatDuration } from "../duration";
import { errorIf, type Finding, finding, pedantic } from "./findings";
import { describe } from "../objects";
import { isNamedDead, isNamedWaiting, isSurelyNamedWaiting, type Purpose } from "./queue-purpose";
import { isAtLeast, numberOf, policyBehind, type QueueFacts, type Subject } from "./survey";

/** What a queue's own effective settings do to its messages. */

/** A limit this high is one that nobody means to reach. */
const ENDLESS_DELIVERIES = 1000;

export function showMs(ms: number): string {
  return ms > 0 && Number.isSafeInteger(ms) ? formatDuration(ms) : `${ms}ms`;
}

/** `fedByUs`: one of our components delivers to it. */
export function* withoutDeadLetterExchange(facts: QueueFacts, fedByUs: boolean): Generator<Finding> {
  const { name, settings, ttlMs, deliveryLimit, dlx, ours } = facts;
  if (dlx !== undefined) return;
  const queue = describe(facts.queue);
  const retains = isNamedDead(name) && !isNamedWaiting(name);
  // Our own queues drop messages only where the program says so, and an operator can override that.
  const chosen = (origin = ""): boolean => ours && !origin.startsWith("operator");

  const ttl = settings["message-ttl"];
  if (ttlMs !== undefined && !chosen(ttl?.origin)) {
    yield finding(
      "ttl-without-dlx",
      retains ? "info" : errorIf(isSurelyNamedWaiting(name)),
      [name, policyBehind(facts, "message-ttl")],
      `${queue} discards messages after ${showMs(ttlMs)} (${ttl?.origin}): give it a dead-letter exchange`,
    );
  }
  const limitKey = settings["max-length"] ? "max-length" : "max-length-bytes";
  if (facts.dropsHead && !chosen(settings[limitKey]?.origin)) {
    yield finding(
      "overflow-without-dlx",
      retains ? "info" : "warning",
      [name, policyBehind(facts, limitKey)],
      `${queue} discards its oldest messages when it is full (${settings[limitKey]?.origin}): set overflow to "reject-publish", or give it a dead-letter exchange`,
    );
  }
  const limit = settings["delivery-limit"];
  if (deliveryLimit !== undefined && deliveryLimit < ENDLESS_DELIVERIES && !chosen(limit?.origin)) {
    const objects = [name, policyBehind(facts, "delivery-limit")];
    const text = `${queue} discards a message that is returned more than ${deliveryLimit} times (${limit?.origin ?? "the default from RabbitMQ 4.0"}): give it a dead-letter exchange, or a very high delivery limit`;
    // As at preview, where the broker's default is unknown.
    yield fedByUs && !limit
      ? pedantic("delivery-limit-without-dlx", objects, text)
      : finding("delivery-limit-without-dlx", "warning", objects, text);
  }
  const key = settings["dead-letter-routing-key"] ? "dead-letter-routing-key" : "dead-letter-strategy";
  if (settings[key]) {
    yield finding(
      "setting-without-dlx",
      "warning",
      [name, policyBehind(facts, key)],
      `${queue} has ${key} "${settings[key].value}" (${settings[key].origin}), but nothing is dead-lettered: give it a dead-letter exchange`,
    );
  }
}

export function* ignoredSettings(facts: QueueFacts, subject: Subject): Generator<Finding> {
  const { name, settings, type, dlx } = facts;
  if (type !== "quorum") return;
  const queue = describe(facts.queue);
  const { overflow, "dead-letter-strategy": strategy, "delivery-limit": limit } = settings;
  if (overflow?.value === "reject-publish-dlx") {
    yield finding(
      "overflow-unsupported",
      errorIf(facts.bounded && dlx === undefined),
      [name, policyBehind(facts, "overflow")],
      `${overflow.origin} is "reject-publish-dlx", which quorum queues lack, so ${queue} gives up its oldest messages when full: use "reject-publish", or a classic queue`,
    );
  }
  if (strategy?.value === "at-least-once" && !facts.atLeastOnce) {
    yield finding(
      "at-least-once-off",
      errorIf(dlx !== undefined),
      [name, policyBehind(facts, "overflow")],
      `${strategy.origin} asks for at-least-once, which drop-head turns off, so ${queue} can lose dead letters: set overflow to "reject-publish"${overflow ? ` in ${overflow.origin}` : ""}`,
    );
  }
  if (limit && Number(limit.value) < 0 && isAtLeast(subject, 4) === false) {
    yield finding(
      "delivery-limit-negative",
      "error",
      [name, policyBehind(facts, "delivery-limit")],
      `${limit.origin} is ${limit.value}, which means no limit only from RabbitMQ 4.0, so ${queue} gives up a message at its first return: use a very high limit`,
    );
  }
}

export function* deletedWithItsMessages(facts: QueueFacts, purpose: Purpose | undefined): Generator<Finding> {
  const { name, settings, ttlMs } = facts;
  if (ttlMs === undefined || purpose === undefined) return;
  const queue = describe(facts.queue);
  const expiresMs = numberOf(settings, "expires");
  if (expiresMs !== undefined && (purpose !== "deadline" || expiresMs <= ttlMs)) {
    const when = expiresMs <= ttlMs ? `before their ${showMs(ttlMs)} are up` : "unless it is declared again in time";
    yield finding(
      "queue-expires",
      errorIf(purpose === "delay" && expiresMs <= ttlMs),
      [name, policyBehind(facts, "expires")],
      `${queue} is deleted after ${showMs(expiresMs)} without a consumer, which publishing doesn't put off, and its messages go with it ${when}: remove expires (${settings.expires?.origin})`,
    );
  }
  if (facts.queue.durable === false && purpose !== "deadline") {
    const text = `${queue} is not durable, so a restart of the broker loses the messages that wait in it: make it durable`;
    yield finding("not-durable", errorIf(purpose === "delay"), [name], text);
  }
}

export function* releasedOffTime(facts: QueueFacts, purpose: Purpose | undefined): Generator<Finding> {
  const { name, settings, ttlMs, deliveryLimit } = facts;
  const queue = describe(facts.queue);
  if (ttlMs === undefined || purpose === undefined) {
    if (facts.dlx !== undefined && !facts.ours && /wait|delay/i.test(name) && isNamedWaiting(name)) {
      const text = `${queue} has no TTL, so messages leave only by their own expiration, and a short one waits behind a long one: use one queue with a TTL for each delay`;
      yield finding("head-of-line", "warning", [name], text);
    }
    return;
  }

  const level = errorIf(purpose === "delay");
  const intended = facts.queue.arguments["x-message-ttl"] ?? facts.policy?.definition["message-ttl"];
  if (typeof intended === "number" && ttlMs < intended) {
    yield finding(
      "ttl-undercut",
      level,
      [name, policyBehind(facts, "message-ttl")],
      `${queue} releases messages after ${showMs(ttlMs)}, not ${showMs(intended)}, because the lowest TTL wins: keep ${settings["message-ttl"]?.origin} off this queue`,
    );
  }
  if (purpose === "deadline") return;

  const limitKey = settings["max-length"] ? "max-length" : "max-length-bytes";
  if (facts.dropsHead || (facts.bounded && settings.overflow?.value === "reject-publish-dlx")) {
    yield finding(
      "overflow-releases-early",
      level,
      [name, policyBehind(facts, limitKey), policyBehind(facts, "overflow")],
      `when ${queue} is full (${settings[limitKey]?.origin}), it dead-letters messages before their ${showMs(ttlMs)} are up: set overflow to "reject-publish"`,
    );
  }
  if (purpose === "delay" && Number(facts.queue.arguments["x-max-priority"]) > 0) {
    const text = `${queue} has priorities and expires messages only at its head, so those of low priority are late: remove x-max-priority`;
    yield finding("head-of-line", "warning", [name], text);
  }
  if (deliveryLimit !== undefined && deliveryLimit < ENDLESS_DELIVERIES) {
    yield pedantic(
      "delivery-limit-releases-early",
      [name, policyBehind(facts, "delivery-limit")],
      `each look into ${queue} counts as a delivery, and more than ${deliveryLimit} release a message early: set a very high delivery limit`,
    );
  }
  if (!facts.ours && settings["dead-letter-strategy"]?.value !== "at-least-once") {
    const text = `${queue} dead-letters at most once, so a crash of the broker can lose messages as they fall due: use a quorum queue with dead-letter-strategy "at-least-once" and overflow "reject-publish"`;
    yield pedantic("at-most-once", [name], text);
  }
}
