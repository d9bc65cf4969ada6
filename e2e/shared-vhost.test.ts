import { type Stack, succeeded, useStacks } from "./support/stack";

const createStack = useStacks();

const team = (name: string, due: string) => `
  const due = ${due};
  new DelayTier("${name}", { vhost, delay: "1s", to: { exchange: due } });
  vhost.queue("${name}.out", { type: "classic", from: [{ exchange: due, routingKey: "${name}" }] });`;
const DECLARED = 'vhost.exchange("due", { type: "direct" })';

/** Its messages are delivered, and what can't be routed is parked. */
async function expectWhole(stack: Stack, name: string, parked: string) {
  const app = await stack.app();
  const [routable, unroutable] = await Promise.all([name, "nowhere"].map((key) => app.publish(`${name}.entry`, key)));
  (await app.receive(`${name}.out`, [routable])).expectOnTime([routable], 1000);
  await app.receive(parked, [unroutable]);
}

test("two stacks share a vhost, a namespace and a destination, and the one that created them goes first", async () => {
  const first = await createStack();
  const second = await createStack({ vhost: first.vhost });
  await first.up(
    `${team("a", DECLARED)}
     new DelayTier("own", { vhost, delay: "1s", to: { exchange: vhost.exchange("own.due", { type: "fanout" }) } });`,
  );
  await second.up(team("b", DECLARED));
  const before = await first.admin.snapshot();
  const app = await second.app();
  const waiting = [await app.publish("due", "b")];
  const parked = [await app.publish("due", "nowhere")];

  succeeded(await first.destroy());

  const ofSecond = (text: string) => !/(^|["(]|\.park\.)(a|own)\./.test(text);
  expect(await second.admin.snapshot()).toEqual({
    queues: before.queues.filter(ofSecond),
    exchanges: before.exchanges.filter(ofSecond),
    lines: before.lines.filter(ofSecond),
  });
  await app.receive("b.out", waiting);
  await app.receive("rabbitmq-delay.parked", parked);
  await expectWhole(second, "b", "rabbitmq-delay.parked");

  succeeded(await second.destroy());
  expect(await second.admin.snapshot()).toEqual({ queues: [], exchanges: [], lines: [] });
});

test("with a namespace each, a stack drops the destination that the other only names", async () => {
  const first = await createStack();
  const second = await createStack({ vhost: first.vhost });
  await first.up(team("a", DECLARED), { namespace: "one", forceDestroy: true });
  await second.up(team("b", '"due"'), { namespace: "two", existing: true });

  succeeded(await first.destroy());

  expect(await second.admin.names("queues")).toEqual(["b.out", "b.wait.1s", "two.parked", "two.probes"]);
  await expectWhole(second, "b", "two.parked");
});
