import type { Depth } from "./depth";
import { Fence } from "./fence";
import type { LiveVhost } from "./live-vhost";

/** The queues that are not empty, by name. */
export type Occupied = ReadonlyMap<string, Depth>;

/** Proves the queues empty side by side, and changes nothing. */
export function findOccupied(vhost: LiveVhost, queues: readonly string[]): Promise<Occupied> {
  return withFences(vhost, queues, (fences) => askAll(fences, (fence) => fence.raise()));
}

/** Deletes all of the queues if each is proved empty, and otherwise none. */
export function deleteIfEmpty(vhost: LiveVhost, queues: readonly string[]): Promise<Occupied> {
  return withFences(vhost, queues, async (fences) => {
    const occupied = await askAll(fences, (fence) => fence.raise());
    if (occupied.size > 0 || queues.length === 0) return occupied;

    // Close the way in, so that nothing can arrive between the last look and the delete.
    const doomed = new Set(queues);
    const inbound = (await vhost.bindings()).filter(
      (binding) => binding.destinationType === "queue" && doomed.has(binding.destination),
    );
    let late: Occupied | undefined;
    try {
      await Promise.all(inbound.map((binding) => vhost.remove(binding)));
      late = await askAll(fences, (fence) => fence.flush());
    } finally {
      if (late?.size !== 0) await Promise.all(inbound.map((binding) => vhost.declare(binding)));
    }
    if (late.size === 0) await Promise.all(queues.map((name) => vhost.remove({ kind: "queue", name, arguments: {} })));
    return late;
  });
}

async function withFences<T>(
  vhost: LiveVhost,
  queues: readonly string[],
  work: (fences: Fence[]) => Promise<T>,
): Promise<T> {
  const fences = queues.map((queue) => new Fence(vhost, queue));
  try {
    return await work(fences);
  } finally {
    await Promise.all(fences.map((fence) => fence.lower()));
  }
}

/** Waits for every answer even when one fails, so that no fence is left standing. */
async function askAll(fences: readonly Fence[], ask: (fence: Fence) => Promise<Depth | undefined>): Promise<Occupied> {
  const occupied = new Map<string, Depth>();
  const answers = fences.map(async (fence) => {
    const depth = await ask(fence);
    if (depth) occupied.set(fence.queue, depth);
  });
  await Promise.allSettled(answers);
  // Messages in one queue say more than a failure to ask another.
  if (occupied.size === 0) await Promise.all(answers);
  return occupied;
}
