import { errorIf, type Finding, finding } from "./findings";
import { EXCHANGE_ARGUMENTS, QUEUE_ARGUMENTS, speller } from "./known-settings";
import { type Exchange, PLUGIN_EXCHANGE_TYPE, type Queue } from "../model";
import { describe } from "../objects";
import type { QueueFacts } from "./survey";

/** The broker accepts any argument, and does nothing with one that it doesn't know. */

const meantOnQueue = speller(QUEUE_ARGUMENTS);
const meantOnExchange = speller(EXCHANGE_ARGUMENTS);

export function misspeltOnQueue(facts: QueueFacts): Finding[] {
  const { queue } = facts;
  return Object.keys(queue.arguments)
    .filter((key) => !QUEUE_ARGUMENTS.has(key))
    .flatMap((key) => {
      const meant = meantOnQueue(key);
      if (!meant) return key === "alternate-exchange" ? misplaced(queue, key, "an exchange") : unknown(queue, key);
      const harm = harmWithout(meant, facts);
      const text = `the broker ignores argument "${key}" of ${describe(queue)}${harm ? `, so ${harm}` : ""}: write "${meant}"`;
      return finding("misspelt-argument", errorIf(harm !== undefined), [queue.name], text);
    });
}

function harmWithout(argument: string, { dlx, ttlMs, settings, dropsHead }: QueueFacts): string | undefined {
  if (argument === "x-dead-letter-exchange" && dlx === undefined)
    return `${ttlMs === undefined ? "rejected" : "expired"} messages are discarded`;
  if (argument === "x-message-ttl" && ttlMs === undefined && dlx !== undefined)
    return "messages never expire into its dead-letter exchange";
  if (argument === "x-overflow" && !settings.overflow && dropsHead) return "a full queue gives up its oldest messages";
  return undefined;
}

export function misspeltOnExchange(exchange: Exchange): Finding[] {
  return Object.keys(exchange.arguments).flatMap((key) => {
    if (key === "x-delayed-type" && exchange.type !== PLUGIN_EXCHANGE_TYPE) {
      const text = `${describe(exchange)} has x-delayed-type, but is a ${exchange.type} exchange and delays nothing: set its type to "${PLUGIN_EXCHANGE_TYPE}", or remove the argument`;
      return finding("misspelt-argument", "warning", [exchange.name], text);
    }
    if (EXCHANGE_ARGUMENTS.has(key)) return [];
    if (/^x-(message-ttl|dead-letter-.*|max-length)$/.test(key)) return misplaced(exchange, key, "a queue");
    const meant = meantOnExchange(key);
    if (!meant) return unknown(exchange, key);
    const harm = meant === "alternate-exchange" ? ", so what it can't route is dropped" : "";
    const text = `the broker ignores argument "${key}" of ${describe(exchange)}${harm}: write "${meant}"`;
    return finding("misspelt-argument", "warning", [exchange.name], text);
  });
}

function misplaced(object: Queue | Exchange, key: string, place: string): Finding[] {
  const text = `the broker ignores argument "${key}" of ${describe(object)}: move it to ${place}`;
  return [finding("misspelt-argument", "warning", [object.name], text)];
}

/** Without "x-" in front, it is taken as the owner's own note. */
function unknown(object: Queue | Exchange, key: string): Finding[] {
  const text = `argument "${key}" of ${describe(object)} does nothing unless a plugin reads it: check its spelling, or remove it`;
  return key.startsWith("x-") ? [finding("unknown-argument", "info", [object.name], text)] : [];
}
