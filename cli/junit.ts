import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import junit from "junit-report-builder";
import type { Check, Report } from "../smoke-tests/check";
import { formatDuration } from "../topology/duration";
import { groupBy } from "../topology/objects";

/** Runs the smoke tests, and leaves a JUnit report in `file` however they end. */
export async function withJunit(file: string | undefined, run: () => Promise<Report>): Promise<Report> {
  if (file === undefined) return run();
  // First, so that a bad path costs no run, and a killed run leaves no earlier pass behind.
  write(file, junitError("the smoke tests did not finish"));
  const report = await run().catch((error: Error) => {
    write(file, junitError(error.message));
    throw error;
  });
  write(file, junitReport(report));
  return report;
}

/** One suite for each vhost, and one test case for each check. */
function junitReport({ checks }: Report): string {
  const builder = junit.newBuilder();
  for (const [vhost, own] of groupBy(checks, (check) => check.vhost)) {
    const suite = builder.testSuite().name(vhost);
    for (const [name, namesakes] of groupBy(own, (check) => check.name)) {
      namesakes.forEach((check, index) => {
        const testCase = suite
          .testCase()
          .className(vhost)
          // Viewers merge cases of one name.
          .name(index === 0 ? name : `${name} (${index + 1})`)
          .time((check.measuredMs ?? 0) / 1000);
        if (check.status === "failed") testCase.failure(check.detail).stacktrace(outcome(check));
        else testCase.standardOutput(outcome(check));
      });
    }
  }
  return builder.build();
}

function outcome({ status, expectedMs, measuredMs, detail }: Check): string {
  const facts = [
    expectedMs !== undefined && `promised ${formatDuration(expectedMs)}`,
    measuredMs !== undefined && `took ${(measuredMs / 1000).toFixed(3)}s`,
    detail,
  ];
  return [status, facts.filter(Boolean).join(", ")].filter(Boolean).join(": ");
}

function junitError(message: string): string {
  const builder = junit.newBuilder();
  builder.testSuite().name("smoke").testCase().className("smoke").name("run").error(message);
  return builder.build();
}

function write(file: string, xml: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${xml}\n`);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Error(`--junit is ${JSON.stringify(file)}: name a file that can be written (${code})`, { cause: error });
  }
}
