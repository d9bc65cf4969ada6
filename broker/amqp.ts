import { type ChannelModel, connect } from "amqplib";
import { AMQP_ENDPOINT_KEY, parseAmqpEndpoint } from "./connection";
import { BrokerError, CONNECT_TIMEOUT_MS, type Connection, tlsOptions } from "./management";

export interface Listener {
  readonly protocol: string;
  readonly port: number;
}

export async function connectAmqp(
  connection: Connection,
  vhost: string,
  listeners: readonly Listener[],
): Promise<ChannelModel> {
  const url = connection.amqpEndpoint ? parseAmqpEndpoint(connection.amqpEndpoint) : discover(connection, listeners);
  const address = `${url.protocol}//${url.host}`;
  const model = await connect(
    {
      protocol: url.protocol.slice(0, -1),
      hostname: url.hostname.replace(/^\[|\]$/g, ""),
      port: url.port ? Number(url.port) : undefined,
      username: connection.username,
      password: connection.password,
      // amqplib unescapes the vhost, but not the credentials.
      vhost: encodeURIComponent(vhost),
      heartbeat: 10,
    },
    {
      ...tlsOptions(connection),
      timeout: CONNECT_TIMEOUT_MS,
      noDelay: true,
      clientProperties: { connection_name: "rabbitmq-delay" },
    },
  ).catch((error: NodeJS.ErrnoException) => {
    throw new BrokerError(
      `cannot open vhost "${vhost}" at ${address} (${error.code ?? error.message}): check the user's permissions, or set ${AMQP_ENDPOINT_KEY}`,
    );
  });
  // The operation under way rejects with the same error.
  return model.on("error", () => {});
}

/** The management API's own host. After HTTPS it is always TLS, so a password is never sent in the clear by accident. */
function discover({ endpoint }: Connection, listeners: readonly Listener[]): URL {
  const { protocol, hostname } = new URL(endpoint);
  const portOf = (wanted: string): number | undefined =>
    listeners.find((listener) => listener.protocol === wanted)?.port;
  const secure = protocol === "https:" || (!portOf("amqp") && portOf("amqp/ssl") !== undefined);
  return new URL(
    secure ? `amqps://${hostname}:${portOf("amqp/ssl") ?? 5671}` : `amqp://${hostname}:${portOf("amqp") ?? 5672}`,
  );
}
