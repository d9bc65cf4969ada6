import { peek as peekInto, type PeekedMessage } from "../broker/peek";
import { formatDuration } from "../topology/duration";
import { countUpTo, queueCommand, type QueueOptions, withDeadEnd } from "./queue-command";
import { print } from "./stack-command";
import { formatTable } from "./table";

const MAX_LIMIT = 10_000;
const SHOWN_LENGTH = 60;

export const peek = queueCommand("peek", "show dead-lettered or parked messages, and leave them in their queue")
  .option("--limit <count>", "how many to show", countUpTo(MAX_LIMIT), 20)
  .action(async (queue: string, options: QueueOptions & { limit: number }) => {
    const { total, messages } = await withDeadEnd(queue, options, (end) => peekInto(end, options.limit));
    const table = formatTable(["ID", "ORIGIN", "KEY", "REASON", "ATTEMPTS", "AGE", "BODY"], messages.map(toRow));
    const text = total === 0 ? "No messages." : `${table}\n\n${messages.length} of ${total} shown.`;
    print(options, { queue, total, messages }, text);
  });

function toRow({
  messageId,
  origin,
  routingKey,
  reason,
  attempts,
  ageMs,
  ...content
}: PeekedMessage): (string | number)[] {
  const age = ageMs === undefined ? "-" : formatDuration(ageMs - (ageMs % 1000));
  const body = content.bodyEncoding === "utf8" ? shorten(content.body) : `(${content.bodyBytes} bytes, not text)`;
  return [shorten(messageId ?? "-"), origin, routingKey, reason, attempts, age, body];
}

function shorten(text: string): string {
  const characters = [...text];
  return characters.length > SHOWN_LENGTH ? `${characters.slice(0, SHOWN_LENGTH).join("")}…` : text;
}
