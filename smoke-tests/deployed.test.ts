import { formatNote, formatReport } from "../cli/format-report";
import { withJunit } from "../cli/junit";
import { runSmoke } from "./run";

// Run by `npm run smoke -- --stack NAME`, which passes its flags in these variables.
const { SMOKE_STACK: stack = "", SMOKE_CWD: cwd, SMOKE_MAX_WAIT: maxWait, SMOKE_TOLERANCE: tolerance } = process.env;

// The run ends by itself once its longest delay is overdue.
const NO_TIMEOUT = 2 ** 31 - 1;

test(
  `stack "${stack}" delivers as promised`,
  async () => {
    const report = await withJunit(process.env.SMOKE_JUNIT, () => runSmoke({ stack, cwd, maxWait, tolerance })).catch(
      (error) => {
        throw Object.assign(new Error(error.message), { stack: error.message });
      },
    );
    process.stdout.write(`${formatReport(report)}\n\n`);

    expect(report.checks.filter(({ status }) => status === "failed").map(formatNote)).toEqual([]);
  },
  NO_TIMEOUT,
);
