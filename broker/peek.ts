import { isUtf8 } from "node:buffer";
import type { ConsumeMessage } from "amqplib";
import { deathsOf, deliveryInfo } from "../client/delivery";
import { takesDelays } from "../topology/delay-route";
import { browse } from "./browse";
import type { DeadEnd } from "./dead-ends";

const MAX_BODY_BYTES = 4096;

export interface PeekedMessage {
  readonly messageId?: string;
  readonly routingKey: string;
  /** The work queue of a dead letter, or the exchange that a parked message was sent to. */
  readonly origin: string;
  readonly reason: string;
  readonly attempts: number;
  /** Since the broker last noted a time on it, or else since its timestamp. */
  readonly ageMs?: number;
  readonly headers: Readonly<Record<string, unknown>>;
  readonly bodyBytes: number;
  readonly bodyEncoding: "utf8" | "base64";
  /** Its start, if it is long. */
  readonly body: string;
}

/** Looks at the first messages of a queue, and puts them back. */
export async function peek(end: DeadEnd, limit: number): Promise<{ total: number; messages: PeekedMessage[] }> {
  const channel = await end.vhost.channel();
  const { messageCount: total } = await channel.checkQueue(end.queue.name);
  const messages: PeekedMessage[] = [];
  for await (const batch of browse(channel, end.queue.name, Math.min(limit, total)))
    messages.push(...batch.map((message) => summarise(message, end)));
  await channel.close();
  return { total, messages };
}

function summarise(message: ConsumeMessage, end: DeadEnd): PeekedMessage {
  const { fields, properties, content } = message;
  const bodyEncoding = isUtf8(content) ? "utf8" : "base64";
  return {
    messageId: properties.messageId as string | undefined,
    routingKey: fields.routingKey,
    ...history(message, end),
    ageMs: ageOf(message),
    headers: properties.headers ?? {},
    bodyBytes: content.length,
    bodyEncoding,
    body: content.toString(bodyEncoding, 0, MAX_BODY_BYTES),
  };
}

function history(
  message: ConsumeMessage,
  { queue, manifest }: DeadEnd,
): Pick<PeekedMessage, "origin" | "reason" | "attempts"> {
  const { exchange } = message.fields;
  const { reason, attempt, queue: failedIn } = deliveryInfo(message);
  const attempts = failedIn === undefined ? 0 : attempt - (reason === "retried" ? 1 : 0);
  if (queue.role === "dead") return { origin: failedIn ?? exchange, reason, attempts };
  const unserved = manifest.components.some((component) => takesDelays(component, exchange));
  return { origin: exchange, reason: unserved ? "unserved_delay" : "unroutable", attempts };
}

function ageOf(message: ConsumeMessage): number | undefined {
  const deaths = deathsOf(message).map(({ time }) => Number(time?.value) * 1000);
  const timestamp = Number(message.properties.timestamp);
  // AMQP says seconds, and many publishers send milliseconds.
  const since = deaths.length > 0 ? Math.max(...deaths) : timestamp * (timestamp > 1e11 ? 1 : 1000);
  return Number.isFinite(since) ? Math.max(Date.now() - since, 0) : undefined;
}
