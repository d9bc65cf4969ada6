import { readFileSync } from "node:fs";
import { Agent, type Dispatcher, ProxyAgent, request } from "undici";

/** The settings of @pulumi/rabbitmq's provider, and where to speak AMQP. */
export interface Connection {
  readonly endpoint: string;
  readonly username: string;
  readonly password: string;
  readonly amqpEndpoint?: string;
  readonly insecure?: boolean;
  readonly cacertFile?: string;
  readonly clientcertFile?: string;
  readonly clientkeyFile?: string;
  readonly proxy?: string;
}

/** The broker could not be asked, or said no. The message is one line, and holds no password. */
export class BrokerError extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

export const CONNECT_TIMEOUT_MS = 5000;
const ANSWER_TIMEOUT_MS = 30_000;

/** Builds a path under /api, with every interpolated name encoded. */
export function apiPath(parts: TemplateStringsArray, ...names: string[]): string {
  return String.raw({ raw: parts }, ...names.map(encodeURIComponent));
}

export function tlsOptions(connection: Connection): {
  rejectUnauthorized: boolean;
  ca?: Buffer;
  cert?: Buffer;
  key?: Buffer;
} {
  const read = (file?: string): Buffer | undefined => (file ? readFileSync(file) : undefined);
  return {
    rejectUnauthorized: !connection.insecure,
    ca: read(connection.cacertFile),
    cert: read(connection.clientcertFile),
    key: read(connection.clientkeyFile),
  };
}

/** RabbitMQ's HTTP API. */
export class Management {
  readonly #base: string;
  readonly #dispatcher: Dispatcher;

  constructor(readonly connection: Connection) {
    const url = URL.canParse(connection.endpoint) ? new URL(connection.endpoint) : undefined;
    if (!url || !["http:", "https:"].includes(url.protocol)) {
      // The value is left out: it may hold a password.
      throw new BrokerError('rabbitmq:endpoint is not an HTTP address: write it like "http://localhost:15672"');
    }
    this.#base = url.origin + url.pathname.replace(/\/+$/, "");
    const tls = { ...tlsOptions(connection), timeout: CONNECT_TIMEOUT_MS };
    this.#dispatcher = connection.proxy
      ? new ProxyAgent({ uri: connection.proxy, requestTls: tls })
      : new Agent({ connect: tls, connections: 8 });
  }

  /** Resolves to undefined when there is no such object. */
  async find<T>(path: string): Promise<T | undefined> {
    return ignoreNotFound(this.get<T>(path));
  }

  async get<T>(path: string, timeoutMs?: number): Promise<T> {
    const { text } = await this.#send("GET", path, undefined, timeoutMs);
    try {
      return JSON.parse(text) as T;
    } catch {
      throw new BrokerError(`${this.#base} is not RabbitMQ's management API: check rabbitmq:endpoint`);
    }
  }

  async put(path: string, body: object): Promise<void> {
    await this.#send("PUT", path, body);
  }

  /** Resolves to the Location of what was created. */
  async post(path: string, body: object): Promise<string> {
    return (await this.#send("POST", path, body)).location;
  }

  /** Succeeds when the object is already gone. */
  async delete(path: string): Promise<void> {
    await ignoreNotFound(this.#send("DELETE", path));
  }

  async #send(
    method: Dispatcher.HttpMethod,
    path: string,
    body?: object,
    timeoutMs = ANSWER_TIMEOUT_MS,
  ): Promise<{ text: string; location: string }> {
    const { username, password } = this.connection;
    const response = await request(`${this.#base}/api/${path}`, {
      method,
      dispatcher: this.#dispatcher,
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
      headers: {
        authorization: `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`,
        "content-type": "application/json",
      },
      body: body && JSON.stringify(body),
    }).catch((error: NodeJS.ErrnoException) => {
      throw new BrokerError(
        `cannot reach the broker at ${this.#base} (${error.code ?? error.message}): start it, or check rabbitmq:endpoint`,
      );
    });
    const text = await response.body.text();
    const status = response.statusCode;
    const reason = /"reason":"((?:[^"\\]|\\.)*)"/.exec(text)?.[1] ?? "no reason given";
    if (status === 401) {
      throw new BrokerError(
        `the broker at ${this.#base} refused user "${username}" (${reason}): check rabbitmq:username and rabbitmq:password`,
        status,
      );
    }
    if (status >= 300) {
      throw new BrokerError(
        `the broker at ${this.#base} answered ${status} to ${method} /api/${path}: ${reason}`,
        status,
      );
    }
    return { text, location: String(response.headers.location ?? "") };
  }
}

async function ignoreNotFound<T>(answer: Promise<T>): Promise<T | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof BrokerError && error.status === 404) return undefined;
    throw error;
  }
}
