import { deleteIfEmpty } from "../broker/emptiness";
import { Fence } from "../broker/fence";
import { LiveVhost } from "../broker/live-vhost";
import { App, type Sent } from "./support/app";
import { Admin, sharedBroker, uniqueName } from "./support/broker";

const admin = new Admin(uniqueName("proof"));
let app: App;

const remove = (...queues: string[]) =>
  LiveVhost.use(admin.api.connection, admin.vhost, (vhost) => deleteIfEmpty(vhost, queues));

async function declare(type: string) {
  const queue = uniqueName(type);
  await app.channel.assertQueue(queue, { arguments: { "x-queue-type": type } });
  await app.channel.bindQueue(queue, "amq.direct", queue);
  return queue;
}

beforeAll(async () => {
  await admin.createVhost();
  app = await App.connect(sharedBroker, admin.vhost);
});
afterEach(() => jest.restoreAllMocks());
afterAll(() => app.close().then(() => admin.deleteVhost()));

describe.each(["quorum", "classic"])("a %s queue", (type) => {
  test("is deleted when empty, also right after it was drained", async () => {
    const queue = await declare(type);
    await app.receive(queue, await app.publishMany(5, "amq.direct", queue));

    expect(await remove(queue)).toEqual(new Map());
    expect(await admin.names("queues")).not.toContain(queue);
  });

  test.each([
    ["the first fence", 1],
    ["the last fence, when the queue is already unbound", 2],
  ])("is kept as it was, with its empty neighbour, when a message arrives just before %s", async (_, fence) => {
    const [queue, neighbour] = [await declare(type), await declare(type)];
    const sent: Sent[] = [];
    const { flush } = Fence.prototype;
    let fences = 0;
    jest.spyOn(Fence.prototype, "flush").mockImplementation(async function () {
      if (this.queue === queue && ++fences === fence) sent.push(await app.publish("", queue));
      return flush.call(this);
    });

    expect([...(await remove(queue, neighbour)).keys()]).toEqual([queue]);

    sent.push(await app.publish("amq.direct", queue), await app.publish("amq.direct", neighbour));
    await app.receive([queue, neighbour], sent);
  });
});
