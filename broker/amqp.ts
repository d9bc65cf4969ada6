import { type ChannelModel, connect } from "amqplib";
import { managementBase } from "./address";
import { AMQP_ENDPOINT_KEY, parseAmqpEndpoint } from "./connection";
import { BrokerError, CONNECT_TIMEOUT_MS, type Connection, tlsAdvice, tlsOptions } from "./management";

export interface Listener {
  readonly protocol: string;
  readonly port: number;
  readonly node?: string;
}

export async function connectAmqp(
  connection: Connection,
  vhost: string,
  listeners: readonly Listener[],
): Promise<ChannelModel> {
  const url = amqpAddress(connection, listeners);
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
    const guessed = !connection.amqpEndpoint && listeners.length === 0;
    const fix = guessed
      ? `the broker tells its ports only to a user with the tag "monitoring", so set ${AMQP_ENDPOINT_KEY}`
      : `check the user's permissions, or set ${AMQP_ENDPOINT_KEY}`;
    throw new BrokerError(
      `cannot open vhost "${vhost}" at ${address} (${error.code ?? error.message}): ${tlsAdvice(error.code) ?? fix}`,
    );
  });
  // The operation under way rejects with the same error.
  return model.on("error", () => {});
}

/** By default the management API's own host. After HTTPS it is TLS, so a password is never sent in the clear by accident. */
export function amqpAddress({ endpoint, amqpEndpoint }: Connection, listeners: readonly Listener[]): URL {
  if (amqpEndpoint) return parseAmqpEndpoint(amqpEndpoint);
  const { protocol, hostname, port } = new URL(managementBase(endpoint));
  // The nodes of a cluster may use different ports. The one that has just answered is known to be up.
  const answering = listeners.find((listener) => listener.port === Number(port))?.node;
  const portOf = (wanted: string): number | undefined => {
    const matching = listeners.filter((listener) => listener.protocol === wanted);
    return (matching.find(({ node }) => node === answering) ?? matching[0])?.port;
  };
  const secure = protocol === "https:" || (!portOf("amqp") && portOf("amqp/ssl") !== undefined);
  return new URL(
    secure ? `amqps://${hostname}:${portOf("amqp/ssl") ?? 5671}` : `amqp://${hostname}:${portOf("amqp") ?? 5672}`,
  );
}
