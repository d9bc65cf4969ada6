// Places orders for the payment check in infra/payment-check.ts.
//   AMQP_URL=amqp://user:password@host/shop node producer.js paid:3 unpaid
// "paid:3" stands for a customer who pays just before the third check.
const { randomUUID } = require("node:crypto");
const { connect } = require("amqplib");

async function main(orders) {
  if (!process.env.AMQP_URL || orders.length === 0 || !orders.every((order) => /^(unpaid|paid:\d+)$/.test(order)))
    throw new Error('set AMQP_URL, and name each order "unpaid" or like "paid:3"');
  const connection = await connect(process.env.AMQP_URL);
  try {
    const channel = await connection.createConfirmChannel();
    for (const order of orders) {
      const id = randomUUID();
      const body = Buffer.from(JSON.stringify({ id, paidAtCheck: Number(order.split(":")[1]) || undefined }));
      // Only a persistent message that the broker has confirmed is safe.
      channel.publish("payment.exchange", "payment.check", body, { persistent: true, messageId: id });
      await channel.waitForConfirms();
      console.log(`${id}: placed (${order})`);
    }
  } finally {
    await connection.close();
  }
}

main(process.argv.slice(2)).catch((error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
});
