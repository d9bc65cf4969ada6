import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { runJest } from "../jest";
import { TYPED_IN, environmentFor } from "../local";

export async function main(args: string[]): Promise<number> {
  const text = { type: "string" } as const;
  const { values } = parseArgs({
    args,
    options: { stack: { ...text, short: "s" }, cwd: text, "max-wait": text, tolerance: text, junit: text },
  });
  if (!values.stack) {
    throw new Error(
      "usage: npm run smoke -- --stack NAME [--cwd DIR] [--max-wait DURATION] [--tolerance DURATION] [--junit FILE]",
    );
  }
  const programDir = resolve(TYPED_IN, values.cwd ?? ".");
  return runJest(["smoke"], [], {
    ...(await environmentFor(values.stack, programDir)),
    SMOKE_STACK: values.stack,
    SMOKE_CWD: programDir,
    SMOKE_MAX_WAIT: values["max-wait"],
    SMOKE_TOLERANCE: values.tolerance,
    SMOKE_JUNIT: values.junit && resolve(TYPED_IN, values.junit),
  });
}
