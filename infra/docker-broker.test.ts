import * as pulumi from "@pulumi/pulumi";
import { VirtualHost } from "../components";
import { resourcesOf } from "../components/mocks.testkit";
import { dockerBroker } from "./docker-broker";

test("the dev broker keeps its data when replaced, listens on loopback and hides its password", async () => {
  const resources = await resourcesOf(
    () => new VirtualHost("shop", { broker: dockerBroker("rabbitmq:4.2-management") }),
  );

  const { inputs } = resources.find(({ type }) => type === "docker:index/container:Container")!;
  expect(inputs).toMatchObject({ hostname: "rabbitmq", volumes: [{ containerPath: "/var/lib/rabbitmq" }], wait: true });
  expect(inputs.ports.map(({ ip }) => ip)).toEqual(["127.0.0.1", "127.0.0.1"]);
  expect(pulumi.runtime.isRpcSecret(inputs.envs)).toBe(true);
});
