import type { ConfirmChannel, Options } from "amqplib";

/** Resolves when the broker has taken the message, and rejects when it refuses. */
export function publishConfirmed(
  channel: ConfirmChannel,
  exchange: string,
  routingKey: string,
  content: Buffer,
  options: Options.Publish,
): Promise<void> {
  return new Promise((resolve, reject) => {
    channel.publish(exchange, routingKey, content, options, (error: Error | null) =>
      error ? reject(error) : resolve(),
    );
  });
}
