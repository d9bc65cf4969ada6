import type { ConfirmChannel, ConsumeMessage } from "amqplib";
import { publishConfirmed } from "../client/confirm";
import { PROBE_HEADERS } from "../topology/names";
import { matchesTopic } from "../topology/routing";
import { browse } from "./browse";
import type { DeadEnd } from "./dead-ends";
import { wayBack } from "./replay-route";

/** Beyond this many different reasons, the rest are counted together. */
const MAX_REASONS = 20;
const REFUSED = "the broker refused it: make room in the queue that it goes to";

export interface ReplayOptions {
  readonly limit?: number;
  /** A topic pattern. */
  readonly routingKey?: string;
  readonly dryRun?: boolean;
  readonly onProgress?: (seen: number, total: number) => void;
}

export interface ReplayResult {
  /** In the queue at the start. */
  readonly total: number;
  readonly replayed: number;
  /** Left in the queue because their key didn't match. */
  readonly filtered: number;
  /** Left in the queue because they can't be sent on. */
  readonly kept: readonly { readonly reason: string; readonly count: number }[];
}

/** Looks only at as many messages as there are at the start, so it ends even if they keep coming back. */
export async function replay(end: DeadEnd, options: ReplayOptions): Promise<ReplayResult> {
  const { limit = Infinity, routingKey: pattern, dryRun, onProgress } = options;
  const [inbound, outbound] = await Promise.all([end.vhost.channel(), end.vhost.channel()]);
  const { messageCount: total } = await inbound.checkQueue(end.queue.name);
  const kept = new Map<string, number>();
  let [seen, replayed, filtered] = [0, 0, 0];

  function keep(reason: string): void {
    const known = kept.has(reason) || kept.size < MAX_REASONS || reason === REFUSED ? reason : "other reasons";
    kept.set(known, (kept.get(known) ?? 0) + 1);
  }

  async function handle(message: ConsumeMessage): Promise<void> {
    if (replayed >= limit) return;
    if (isProbe(message)) return dryRun ? undefined : inbound.ack(message);
    if (pattern !== undefined && !matchesTopic(pattern, message.fields.routingKey)) return void filtered++;
    const way = wayBack(message, end);
    if (typeof way === "string") return keep(way);
    replayed++;
    if (dryRun) return;
    // Only after the confirm: if we are killed in between, the message is in both places and not in neither.
    if (await sent(outbound, way.exchange, message, way.options)) return inbound.ack(message);
    replayed--;
    keep(REFUSED);
  }

  for await (const batch of browse(inbound, end.queue.name, total)) {
    await Promise.all(batch.map(handle));
    onProgress?.((seen += batch.length), total);
    if (replayed >= limit || kept.has(REFUSED)) break;
  }
  // A round trip through the queue, so that it has our acknowledgements before the channel goes.
  await inbound.checkQueue(end.queue.name);
  await inbound.close();
  return { total, replayed, filtered, kept: [...kept].map(([reason, count]) => ({ reason, count })) };
}

async function sent(
  channel: ConfirmChannel,
  exchange: string,
  { fields, content }: ConsumeMessage,
  options: Parameters<typeof publishConfirmed>[4],
): Promise<boolean> {
  try {
    await publishConfirmed(channel, exchange, fields.routingKey, content, options);
    return true;
  } catch (error) {
    if (/nacked/.test((error as Error).message)) return false;
    throw new Error(
      `cannot publish to exchange "${exchange}" (${(error as Error).message}): check the user's permissions`,
      { cause: error },
    );
  }
}

/** Without its BCC, which consumers never get, a probe would pass the gate and reach a real consumer. */
function isProbe({ properties }: ConsumeMessage): boolean {
  return Object.keys(PROBE_HEADERS).some((header) => properties.headers?.[header] !== undefined);
}
