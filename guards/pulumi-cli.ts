import { execFile } from "node:child_process";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";

export interface StackLocation {
  readonly stack: string;
  /** The folder with Pulumi.yaml. */
  readonly cwd?: string;
}

/** Runs a pulumi command that prints JSON, and reads that with its secrets in the clear. */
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
