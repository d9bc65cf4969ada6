import type { ConsumeMessage, Options } from "amqplib";
import { withDelay } from "../client/publish";
import { forRepublish } from "../client/republish";
import { roundUp, routeFor, takesDelays } from "../topology/delay-route";
import { formatDuration } from "../topology/duration";
import type { Delivery } from "../topology/model";
import { names } from "../topology/names";
import type { DeadEnd } from "./dead-ends";

/** Where to publish a message again, or why it must stay. */
export type WayBack = { readonly exchange: string; readonly options: Options.Publish } | string;

/**
 * A dead letter goes to its own work queue. A parked message goes to the exchange that it was last sent to,
 * which is behind the delays that it has served and ahead of those that it hasn't.
 */
export function wayBack(message: ConsumeMessage, { manifest, owner, queue, router }: DeadEnd): WayBack {
  const { routingKey } = message.fields;
  const options = forRepublish(message);
  const headers = options.headers as Record<string, unknown>;
  if (hasRoundedNumber(headers)) return "a header holds an integer above 2^53, which would be rounded";

  const exchange = queue.role === "dead" ? names.wayBack(owner.name) : message.fields.exchange;
  const delivery = manifest.components.find((component) => takesDelays(component, exchange))?.delivery;
  const way = delivery ? throughDelay(delivery, options, headers["x-delay"]) : { exchange, options };
  if (typeof way === "string") return way;

  const keys = [routingKey, headers.CC, way.options.BCC].flat().filter((key) => typeof key === "string");
  const delay = delivery && { "x-delay": (way.options.headers as { "x-delay": { value: number } })["x-delay"].value };
  const queues = router.route({ exchange: way.exchange, envelope: { keys, headers: { ...headers, ...delay } } });
  const arrives = queues.size > 0 && !queues.has(names.parked(manifest.namespace));
  return arrives ? way : `exchange "${way.exchange}" still has no route for it`;
}

/** The whole delay starts again: nothing shows how long the message has been parked. */
function throughDelay(delivery: Delivery, options: Options.Publish, header: unknown): WayBack {
  const wantedMs = typeof header === "number" || /^\d+$/.test(String(header)) ? Number(header) : NaN;
  if (!(wantedMs >= 0)) return `it has no x-delay that "${delivery.entry}" can read`;
  const delayMs = roundUp(delivery, wantedMs);
  if (delayMs === undefined || delayMs - wantedMs >= 1000)
    return `"${delivery.entry}" doesn't serve its x-delay of ${formatDuration(Math.ceil(wantedMs))}: list it, or raise upTo`;
  const route = routeFor(delivery, delayMs);
  return { exchange: route.exchange, options: withDelay(options, delayMs, route) };
}

/** amqplib reads every integer as a JavaScript number. */
function hasRoundedNumber(value: unknown): boolean {
  if (typeof value === "number") return Number.isInteger(value) && !Number.isSafeInteger(value);
  return (
    typeof value === "object" &&
    value !== null &&
    !Buffer.isBuffer(value) &&
    Object.values(value).some(hasRoundedNumber)
  );
}
