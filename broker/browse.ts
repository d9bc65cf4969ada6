import type { ConfirmChannel, ConsumeMessage } from "amqplib";
import { poll } from "./poll";

const BATCH_SIZE = 250;
/** How long to wait for a full batch before asking whether someone else has taken the rest. */
const IDLE_MS = 1000;

/**
 * Takes up to `count` messages from the head of a queue, a batch at a time. Those that the caller doesn't
 * acknowledge stay with the channel, and return to the front of the queue when it closes.
 */
export async function* browse(channel: ConfirmChannel, queue: string, count: number): AsyncGenerator<ConsumeMessage[]> {
  for (let left = count; left > 0;) {
    const batch = await takeBatch(channel, queue, Math.min(left, BATCH_SIZE));
    if (batch.length === 0) return;
    left -= batch.length;
    yield batch;
  }
}

/** Each batch has its own consumer, so that messages held from earlier batches don't use up its prefetch. */
async function takeBatch(channel: ConfirmChannel, queue: string, size: number): Promise<ConsumeMessage[]> {
  const batch: ConsumeMessage[] = [];
  let filled = (): void => {};
  await channel.prefetch(size);
  const { consumerTag } = await channel.consume(queue, (message) => {
    if (message && batch.push(message) === size) filled();
  });
  const settled = async (): Promise<boolean> => {
    const before = batch.length;
    if (before < size) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, IDLE_MS);
        filled = () => resolve(clearTimeout(timer));
      });
    }
    return batch.length === size || (batch.length === before && (await channel.checkQueue(queue)).messageCount === 0);
  };
  await poll(settled, Boolean, 30 * IDLE_MS);
  await channel.cancel(consumerTag);
  return batch;
}
