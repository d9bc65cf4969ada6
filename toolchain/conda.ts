import { rmSync } from "node:fs";
import { join } from "node:path";
import which from "which";
import { exclusively, readIfPresent, writeAtomically } from "./files";
import { LOCAL } from "./paths";
import { capture, tail } from "./run";

const CONDA_DIR = join(LOCAL, "conda");

export const INSTALL_CONDA = "install micromamba (https://mamba.readthedocs.io), mamba or conda";

/** Resolves to the prefix that holds a conda-forge package, or to undefined when nothing can install it. */
export async function condaPackage(name: string, version: string): Promise<string | undefined> {
  const prefix = join(CONDA_DIR, `${name}-${version}`);
  // Written last, and naming the prefix: an interrupted or moved installation doesn't work.
  const receipt = join(prefix, ".installed");
  const installed = (): boolean => readIfPresent(receipt) === prefix;
  if (installed()) return prefix;

  const conda = ["micromamba", "mamba", "conda"].map((tool) => which.sync(tool, { nothrow: true })).find(Boolean);
  if (!conda) return undefined;

  return exclusively(CONDA_DIR, async () => {
    if (installed()) return prefix;
    console.error(`Installing ${name} ${version} from conda-forge into .local/ (only this once)`);
    rmSync(prefix, { recursive: true, force: true });
    const { code, output } = await capture(
      conda,
      ["create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", `${name}=${version}`],
      { env: { ...process.env, CONDA_PKGS_DIRS: join(CONDA_DIR, "pkgs"), CONDA_REGISTER_ENVS: "false" } },
    );
    if (code !== 0) throw new Error(`could not install ${name} ${version} from conda-forge:\n${tail(output)}`);
    writeAtomically(receipt, prefix);
    return prefix;
  });
}
