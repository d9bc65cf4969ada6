import { formatResults } from "../../bench/format-results";
import { measure } from "../../bench/measure";
import { parseOptions } from "../../bench/options";
import { interruptibly } from "../interrupt";

export async function main(args: string[]): Promise<number> {
  const options = parseOptions(args);
  return interruptibly(async (signal) => {
    const results = await measure(options, signal);
    console.log(options.json ? JSON.stringify(results, null, 2) : formatResults(results));
    const { lost, duplicated, early } = results.faults;
    if (lost + duplicated + early === 0) return 0;
    throw new Error(`${lost} messages were lost, ${duplicated} duplicated and ${early} early`);
  });
}
