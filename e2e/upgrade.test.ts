import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { ROOT, type Stack, succeeded, useStacks } from "./support/stack";

const createStack = useStacks();
const RELEASES = join(ROOT, "compatibility/releases");

const CONFIG = {
  "orders:orderTimeout": "30m",
  "orders:cancelAfter": "3s",
  "orders:confirmAfter": "24h",
  "orders:jobTtl": "1h",
  "orders:maxJobs": "100000",
  "orders:messageDelays": '["2s", "5s"]',
  "orders:messageDelayUpTo": "10s",
  "orders:paymentRetries": '["10s", "10s", "1m"]',
};

async function scenarios(release: string, config: Record<string, string>) {
  const vhost = `release-${release}`;
  const stack = await createStack({ vhost, config: { ...config, "orders:vhost": vhost } });
  stack.writeFile("index.js", `module.exports = require(${JSON.stringify(join(ROOT, "dist/infra"))});`);
  return stack;
}

/** What differs from one test broker to the next. */
const placeholders = ({ broker }: Stack) =>
  Object.entries({ "{endpoint}": broker.managementUrl, "{password}": broker.password });

/** As another build of zlib might have stored the guards' state. */
const recompressed = (state: string) =>
  state.replace(/H4sI[\w+/=]+/g, (text) =>
    gzipSync(gunzipSync(Buffer.from(text, "base64")), { level: 1 }).toString("base64"),
  );

const oneToALine = (items: object[]) => `[\n${items.map((item) => JSON.stringify(item)).join(",\n")}\n]`;

// RECORD_RELEASE=0.2.0 npm test -- upgrade. A recording is never changed afterwards.
const recording = process.env.RECORD_RELEASE;
if (recording) {
  test(`release ${recording} is recorded`, async () => {
    const stack = await scenarios(recording, CONFIG);
    await stack.up();
    const { resources } = JSON.parse((await stack.must("stack", "export", "--show-secrets")).stdout).deployment;
    for (const resource of resources)
      for (const key of ["created", "modified", "sourcePosition", "stackTrace"]) delete resource[key];
    const { exchanges, queues, bindings, policies } = await stack.admin.api.get<Record<string, object[]>>(
      stack.admin.path("definitions"),
    );
    const sections = Object.entries({ exchanges, queues, bindings, policies }).map(
      ([name, items]) => `"${name}": ${oneToALine(items)}`,
    );
    const state = placeholders(stack).reduce(
      (text, [name, value]) => text.replaceAll(value, name),
      oneToALine(resources),
    );

    const dir = join(RELEASES, recording);
    mkdirSync(dir);
    writeFileSync(join(dir, "config.json"), `${JSON.stringify(CONFIG, undefined, 2)}\n`);
    writeFileSync(join(dir, "resources.json"), `${state}\n`);
    writeFileSync(join(dir, "definitions.json"), `{\n${sections.join(",\n")}\n}\n`);
    expect(state).not.toContain(ROOT);
  });
} else {
  test.each(readdirSync(RELEASES))("what release %s deployed previews as unchanged, and works", async (release) => {
    const read = (file: string) => readFileSync(join(RELEASES, release, file), "utf8");
    const stack = await scenarios(release, JSON.parse(read("config.json")));
    await stack.admin.createVhost();
    await stack.admin.api.post(stack.admin.path("definitions"), JSON.parse(read("definitions.json")));
    const resources = JSON.parse(
      placeholders(stack).reduce(
        (text, [name, value]) => text.replaceAll(name, value),
        recompressed(read("resources.json")),
      ),
    );
    const salt = /^encryptionsalt: (.*)$/m.exec(readFileSync(join(stack.dir, "Pulumi.test.yaml"), "utf8"))![1];
    const deployment = { resources, secrets_providers: { type: "passphrase", state: { salt } } };
    stack.writeFile("state.json", JSON.stringify({ version: 3, deployment }));
    await stack.must("stack", "import", "--file", "state.json");
    const app = await stack.app();
    await app.publishMany(3, "order.exchange", "order.create");

    const { stdout } = await stack.expectNoChanges();

    expect(stdout).toContain(
      `${resources.filter(({ type }) => type !== "pulumi:providers:pulumi-nodejs").length} unchanged`,
    );
    succeeded(await stack.cli("smoke", "--max-wait", "0s"));
    expect(await app.depth("order.timeout.wait.30m")).toBe(3);
  });
}
