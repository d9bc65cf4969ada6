// Checks payments until it is stopped. The broker runs the schedule, so there is no timer or counter here.
//   AMQP_URL=amqp://user:password@host/shop node consumer.js
const { connect } = require("amqplib");
const { deliveryInfo } = require("pulumi-rabbitmq-delay/client");

/** A real consumer asks its payment provider here. */
const isPaid = (order, attempt) => attempt >= order.paidAtCheck;

async function main() {
  if (!process.env.AMQP_URL) throw new Error("set AMQP_URL, such as amqp://user:password@host/shop");
  const channel = await (await connect(process.env.AMQP_URL)).createChannel();
  await channel.prefetch(10);

  await channel.consume("payment.check", (message) => {
    const order = JSON.parse(message.content);
    const { attempt } = deliveryInfo(message);
    const paid = isPaid(order, attempt);
    console.log(`${order.id}: ${paid ? "paid" : "unpaid"} at check ${attempt}`);
    // Acknowledge only when the work is done. Rejecting without requeue asks for the next step.
    if (paid) channel.ack(message);
    else channel.reject(message, false);
  });

  await channel.consume("payment.cancel", (message) => {
    console.log(`${JSON.parse(message.content).id}: cancelled after ${deliveryInfo(message).attempt} checks`);
    channel.ack(message);
  });
}

main().catch((error) => {
  console.error(`error: ${error.message}`);
  process.exit(1);
});
