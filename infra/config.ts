import * as pulumi from "@pulumi/pulumi";
import * as z from "zod";
import { imageName, port } from "../components/broker-container-args";
import { parseArgs } from "../components/parse-args";
import * as schemas from "../components/schemas";
import { formatDuration } from "../topology/duration";

const duration = schemas.duration().transform(formatDuration);
const wholeNumber = (checked: z.ZodType<number, number>): z.ZodType<number> =>
  z.preprocess((text) => (/^\s*-?\d+\s*$/.test(String(text)) ? Number(text) : text), checked);

const durations = schemas.list(duration).refine((list) => list.length > 0, "list at least one duration");
const LISTS = ["messageDelays", "paymentRetries"];

const schema = z.strictObject({
  /** Runs the broker in Docker. Without it, rabbitmq:endpoint names the broker. */
  dockerImage: imageName.optional(),
  amqpPort: wholeNumber(port).optional(),
  managementPort: wholeNumber(port).optional(),

  vhost: schemas.vhostName.optional(),
  existingVhost: z.stringbool("use true or false").optional(),

  orderTimeout: duration,
  cancelAfter: duration,
  confirmAfter: duration,
  jobTtl: duration,
  maxJobs: wholeNumber(z.int("use a whole number, in digits only").min(1, "use 1 or more")),
  engine: z.enum(["queues", "plugin"]).optional(),
  messageDelays: durations,
  messageDelayUpTo: duration.optional(),
  paymentRetries: durations,
});

export type StackConfig = z.infer<typeof schema>;

/** Pulumi hands these on unread, so a misspelt one would be ignored. */
const BROKER_KEYS = {
  rabbitmq: ["endpoint", "username", "password", "insecure", "cacertFile", "clientcertFile", "clientkeyFile", "proxy"],
  "rabbitmq-delay": ["amqpEndpoint"],
};

/** Throws one error that names every unknown key and bad value. */
export function readStackConfig(): StackConfig {
  const project = pulumi.getProject();
  const typed = keysOf(project);
  const values = Object.entries(typed).map(([key, text]) => [key, LISTS.includes(key) ? asList(text) : text] as const);
  const { spec, problems = [] } = parseArgs(schema, Object.fromEntries(values));

  const dockerOnly = ["amqpPort", "managementPort"].filter((key) => key in typed && !typed.dockerImage);
  problems.push(...dockerOnly.map((key) => `${key} is for a broker in Docker: remove it, or set dockerImage`));
  if (typed.dockerImage && keysOf("rabbitmq").endpoint) {
    problems.push("dockerImage and rabbitmq:endpoint name two brokers: remove one");
  }

  const lines = [...problems.map((problem) => `${project}:${problem}`), ...unknownBrokerKeys()];
  if (spec && lines.length === 0) return spec;
  throw new pulumi.RunError([`The config of stack "${pulumi.getStack()}" is invalid:`, ...lines].join("\n  "));
}

function unknownBrokerKeys(): string[] {
  return Object.entries(BROKER_KEYS).flatMap(([namespace, known]) =>
    Object.keys(keysOf(namespace))
      .filter((key) => !known.includes(key))
      .map((key) => `${namespace}:${key} is unknown: remove it, or use one of ${known.join(", ")}`),
  );
}

function keysOf(namespace: string): Record<string, string> {
  const own = Object.entries(pulumi.runtime.allConfig()).filter(([key]) => key.startsWith(`${namespace}:`));
  return Object.fromEntries(own.map(([key, text]) => [key.slice(namespace.length + 1), text]));
}

/** Pulumi passes a YAML list as JSON, and "2s,5s" or "[2s, 5s]" from pulumi config set as it was typed. */
function asList(text: string): unknown {
  try {
    return z.array(z.unknown()).parse(JSON.parse(text));
  } catch {
    const items = text
      .trim()
      .replace(/^\[|\]$/g, "")
      .split(",");
    return items.map((item) => item.trim()).filter(Boolean);
  }
}
