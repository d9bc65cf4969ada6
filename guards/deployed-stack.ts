import { execFile } from "node:child_process";
import { delimiter, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { AFTER_GUARD_TYPE, type GuardInputs, readManifest } from "./state";
import type { Manifest } from "../topology/model";
import { configuredConnection } from "../broker/connection";
import { LiveVhost } from "../broker/live-vhost";
import type { Connection } from "../broker/management";

export interface StackLocation {
  readonly stack: string;
  /** The folder with Pulumi.yaml. */
  readonly cwd?: string;
}

interface StateExport {
  readonly deployment?: { readonly resources?: readonly { readonly type: string; readonly inputs: GuardInputs }[] };
}

type ConfigExport = Readonly<Record<string, { readonly value?: string } | undefined>>;

/** Runs `work` on each vhost that the stack's last complete update deployed, side by side. */
export async function forEachDeployedVhost<T>(
  location: StackLocation,
  work: (vhost: LiveVhost, manifest: Manifest) => Promise<T>,
): Promise<T[]> {
  const login = loginFromEnvironment();
  const [state, config] = await Promise.all([
    pulumi<StateExport>(location, "stack", "export"),
    pulumi<ConfigExport>(location, "config", "--json"),
  ]);
  const guards = (state.deployment?.resources ?? []).filter(({ type }) => type === AFTER_GUARD_TYPE);
  if (guards.length === 0)
    throw new Error(`stack "${location.stack}" has no VirtualHost deployed: run "pulumi up" first`);
  const configured = configuredConnection((key) => config[key]?.value);
  return Promise.all(
    guards.map(({ inputs }) => {
      const manifest = readManifest(inputs.manifest);
      const connection = { ...inputs.connection, ...(inputs.usesStackConfig && configured), ...login };
      return LiveVhost.use(withFilesIn(location.cwd ?? ".", connection), manifest.vhost, (vhost) =>
        work(vhost, manifest),
      );
    }),
  );
}

/** Lets a command run as another user than the one that deploys, such as the smoke-test user. */
function loginFromEnvironment(): Partial<Connection> {
  const { RABBITMQ_DELAY_USERNAME: username, RABBITMQ_DELAY_PASSWORD: password } = process.env;
  if (username && password) return { username, password };
  if (username || password) throw new Error("set both RABBITMQ_DELAY_USERNAME and RABBITMQ_DELAY_PASSWORD, or neither");
  return {};
}

/** The provider reads them from the project's folder. */
export function withFilesIn(folder: string, connection: Connection): Connection {
  const [cacertFile, clientcertFile, clientkeyFile] = [
    connection.cacertFile,
    connection.clientcertFile,
    connection.clientkeyFile,
  ].map((file) => file && resolve(folder, file));
  return { ...connection, cacertFile, clientcertFile, clientkeyFile };
}

export async function pulumi<T>({ stack, cwd }: StackLocation, ...args: string[]): Promise<T> {
  const { stdout } = await promisify(execFile)(
    "pulumi",
    [...args, "--show-secrets", `--stack=${stack}`, "--non-interactive"],
    {
      cwd,
      env: { ...process.env, PATH: searchPath(stack), PULUMI_SKIP_UPDATE_CHECK: "true" },
      maxBuffer: Infinity,
    },
  ).catch((error: NodeJS.ErrnoException & { stderr?: string }) => {
    // Only stderr is quoted: stdout may hold secrets.
    const reason =
      error.code === "ENOENT"
        ? "install the pulumi CLI, and check that the folder exists"
        : error.stderr
            ?.replace(/^error: /, "")
            .trim()
            .replace(/\s+/g, " ");
    throw new Error(`cannot read stack "${stack}": ${reason}`);
  });
  return JSON.parse(stdout, unwrapSecret) as T;
}

function unwrapSecret(_key: string, value: unknown): unknown {
  const plaintext = (value as { plaintext?: unknown } | null)?.plaintext;
  return typeof plaintext === "string" ? JSON.parse(plaintext, unwrapSecret) : value;
}

/** A checkout of this package keeps its `local` stack behind a pulumi of its own. */
export function searchPath(stack: string): string {
  const checkout = join(dirname(require.resolve("pulumi-rabbitmq-delay/package.json")), ".local", "bin");
  const folders = [process.env.PATH, checkout];
  return (stack === "local" && !process.env.PULUMI_BACKEND_URL ? folders.reverse() : folders).join(delimiter);
}
