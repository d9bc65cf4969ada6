import * as docker from "@pulumi/docker";
import * as pulumi from "@pulumi/pulumi";
import type { BrokerArgs } from "pulumi-rabbitmq-delay";

/** A broker for development, on this machine's Docker and on loopback only. */
export function dockerBroker(image: string): BrokerArgs {
  const credentials = new pulumi.Config("rabbitmq");
  const username = credentials.require("username");
  const password = credentials.requireSecret("password");

  const container = new docker.Container(
    "rabbitmq",
    {
      image: new docker.RemoteImage("rabbitmq", { name: image, keepLocally: true }).imageId,
      // The data folder is named after the host, so a replaced container would otherwise start empty.
      hostname: "rabbitmq",
      volumes: [{ volumeName: new docker.Volume("rabbitmq").name, containerPath: "/var/lib/rabbitmq" }],
      envs: [`RABBITMQ_DEFAULT_USER=${username}`, pulumi.interpolate`RABBITMQ_DEFAULT_PASS=${password}`],
      ports: [5672, 15672].map((port) => ({ internal: port, external: port, ip: "127.0.0.1" })),
      // Run as root, the check can create a cookie that the broker can't read.
      healthcheck: {
        tests: ["CMD", "gosu", "rabbitmq", "rabbitmq-diagnostics", "-q", "check_port_connectivity"],
        interval: "5s",
        retries: 24,
      },
      wait: true,
      waitTimeout: 180,
      destroyGraceSeconds: 60,
    },
    { deleteBeforeReplace: true },
  );

  return { endpoint: container.id.apply(() => "http://127.0.0.1:15672"), username, password };
}
