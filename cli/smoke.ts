import { formatReport } from "./format-report";
import { DEFAULT_MAX_WAIT, DEFAULT_TOLERANCE, runSmoke, type SmokeOptions } from "../smoke-tests/run";
import { print, stackCommand, type StackOptions } from "./stack-command";

export const smoke = stackCommand("smoke", "check the deployed topology and measure its delays; safe on production")
  .option("--max-wait <duration>", "measure delays up to this long, and only check longer ones", DEFAULT_MAX_WAIT)
  .option("--tolerance <duration>", "how late a probe may be", DEFAULT_TOLERANCE)
  .action(async (options: SmokeOptions & StackOptions) => {
    const report = await runSmoke(options).catch((error: Error) => {
      // A script that reads the JSON still gets its answer.
      if (options.json)
        print(options, { ok: false, checks: [{ name: "run", status: "failed", detail: error.message }] }, "");
      throw error;
    });
    print(options, report, formatReport(report));
    if (!report.ok) process.exitCode = 1;
  });
