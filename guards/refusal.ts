import { countDelayed, type Depth, messagesIn, readDepth } from "../broker/depth";
import { deleteIfEmpty, findOccupied, type Occupied } from "../broker/emptiness";
import type { LiveVhost } from "../broker/live-vhost";
import { formatDuration } from "../topology/duration";
import type { Holder } from "../topology/leaving";
import type { Queue } from "../topology/model";
import { describe, label } from "../topology/objects";

/** Throws unless the holders are empty. Changes nothing. */
export async function requireEmpty(vhost: LiveVhost, holders: readonly Holder[]): Promise<void> {
  await refuseIfPlainlyOccupied(vhost, holders);
  refuse(vhost, describeOccupied(holders, await findOccupied(vhost, guardedQueues(holders))));
}

/** Deletes the queues among the holders, or throws and deletes none. */
export async function removeEmpty(vhost: LiveVhost, holders: readonly Holder[]): Promise<void> {
  await refuseIfPlainlyOccupied(vhost, holders);
  refuse(vhost, describeOccupied(holders, await deleteIfEmpty(vhost, guardedQueues(holders))));
  await Promise.all(
    holders.filter(({ force, object }) => force && object.kind === "queue").map(({ object }) => vhost.remove(object)),
  );
}

/** Most refusals need no proof, and then no fence touches any queue. */
async function refuseIfPlainlyOccupied(vhost: LiveVhost, holders: readonly Holder[]): Promise<void> {
  const lines = await Promise.all(
    holders
      .filter(({ force }) => !force)
      .map(async (holder) => {
        const { object } = holder;
        if (object.kind === "exchange") return describeDelayed(holder, await countDelayed(vhost, object.name));
        const depth = await readDepth(vhost, object.name);
        return depth.ready + depth.consumers > 0 ? [describeQueue(holder, object, depth)] : [];
      }),
  );
  refuse(vhost, lines.flat());
}

/** A stream can't be fenced, and needn't be: it keeps what is read, so its count says it all. */
function guardedQueues(holders: readonly Holder[]): string[] {
  return holders
    .filter(({ force, object }) => !force && object.kind === "queue" && object.arguments["x-queue-type"] !== "stream")
    .map(({ object }) => object.name);
}

function describeOccupied(holders: readonly Holder[], occupied: Occupied): string[] {
  return holders.flatMap((holder) => {
    const depth = occupied.get(holder.object.name);
    return depth && holder.object.kind === "queue" ? [describeQueue(holder, holder.object, depth)] : [];
  });
}

export function describeDelayed({ object, owner }: Holder, count: number): string[] {
  const line = `${describe(object)} of ${label(owner)} holds ${counted(count, "message")}; it will have drained when the last x-delay has passed`;
  return count > 0 ? [line] : [];
}

function describeQueue({ owner }: Holder, queue: Queue, depth: Depth): string {
  const subject = `${describe(queue)} of ${label(owner)}`;
  const count = messagesIn(depth);
  if (count === 0)
    return `${subject} has ${counted(depth.consumers, "consumer")}, so it can't be proved empty: stop them first`;
  return `${subject} holds ${counted(count, "message")}; it will have drained ${drainTime(queue, depth)}`;
}

function drainTime(queue: Queue, depth: Depth): string {
  if (depth.held > 0) return 'once its held dead letters can be delivered (see "rabbitmq-delay smoke")';
  if (queue.role !== "wait") return "once a consumer has taken them";
  const delayMs = Number(queue.arguments["x-message-ttl"]);
  const second = Math.ceil((Date.now() + delayMs) / 1000) * 1000;
  return `by ${new Date(second).toISOString().replace(".000", "")} (in ${formatDuration(delayMs)}) if nothing more is published`;
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function refuse(vhost: LiveVhost, lines: readonly string[]): void {
  if (lines.length === 0) return;
  throw new Error(
    [
      `Refusing to delete messages in vhost "${vhost.name}":`,
      ...lines.map((line) => `  ${line}`),
      "Wait until then, and try again. To delete them instead, set forceDestroy: true on what is named above,",
      'apply that with "pulumi up", and then remove it.',
    ].join("\n"),
  );
}
