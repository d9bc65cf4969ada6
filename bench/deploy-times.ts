import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Exported } from "./bare-program";
import { type Options, sized } from "./options";
import { Rig } from "./rig";
import { round } from "./statistics";

const TIERS = [10, 100];
const DELAY_SECONDS = 2;

/** In seconds. `bare` is the same broker objects as plain resources, and `ours` what this library adds to that. */
export interface Shares {
  readonly total: number;
  readonly bare: number;
  readonly ours: number;
}

export interface DeployRow {
  readonly tiers: number;
  readonly brokerObjects: number;
  readonly up: Shares;
  readonly unchangedUp: Shares;
  readonly smokeSeconds: number;
  readonly delaySeconds: number;
}

export async function measureDeploys(options: Options, signal: AbortSignal): Promise<DeployRow[]> {
  const rows: DeployRow[] = [];
  for (const tiers of TIERS.map((count) => sized(count, options))) {
    const timed = async (title: string, work: () => Promise<unknown>): Promise<number> => {
      const startedAt = performance.now();
      await work();
      const seconds = round((performance.now() - startedAt) / 1000, 1);
      console.error(`Deploy, ${tiers} tiers, ${title}: ${seconds} s`);
      return seconds;
    };

    // Each side gets a fresh broker, so that neither finds it warm.
    const ours = await Rig.use(options.broker, signal, async (rig) => {
      const stack = await rig.stack("./program", "tiers", { count: tiers, delay: `${DELAY_SECONDS}s` });
      const up = await timed("up", () => stack.up());
      const unchanged = await timed("unchanged up", () => stack.up("--expect-no-changes"));
      const smoke = await timed("smoke", () => stack.cli("smoke"));
      const file = join(stack.dir, "export.json");
      await stack.pulumi("stack", "export", "--file", file);
      const { deployment } = JSON.parse(readFileSync(file, "utf8")) as { deployment: { resources: Exported[] } };
      return { up, unchanged, smoke, objects: deployment.resources.filter(({ type }) => type.startsWith("rabbitmq:")) };
    });
    const bare = await Rig.use(options.broker, signal, async (rig) => {
      const stack = await rig.stack("./bare-program", "bare", ours.objects);
      const up = await timed("bare up", () => stack.up());
      return { up, unchanged: await timed("bare unchanged up", () => stack.up("--expect-no-changes")) };
    });

    rows.push({
      tiers,
      brokerObjects: ours.objects.length,
      up: shares(ours.up, bare.up),
      unchangedUp: shares(ours.unchanged, bare.unchanged),
      smokeSeconds: ours.smoke,
      delaySeconds: DELAY_SECONDS,
    });
  }
  return rows;
}

function shares(total: number, bare: number): Shares {
  return { total, bare, ours: round(total - bare, 1) };
}
