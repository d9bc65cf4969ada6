import * as pulumi from "@pulumi/pulumi";
import { lint } from "../topology/lint/program";
import type { Problem } from "../topology/model";
import { groupBy } from "../topology/objects";
import { lintRights } from "../topology/permissions";
import { planVhost } from "../topology/plan-vhost";
import { deploy } from "./deploy";
import { type Draft, tooLate } from "./draft";
import type { Guard } from "./guard";
import { repairStack } from "./stack-traces";

/** What one run of a program has declared. The Automation API runs many in one process, each with its own stack. */
class Program {
  readonly #vhosts = new Set<string>();
  readonly #resourceNames = new Map<string, number>();
  readonly #drafts: Draft[] = [];
  finished = false;

  add(draft: Draft): void {
    const { vhost } = draft.spec;
    if (this.finished) throw tooLate(`VirtualHost "${vhost}"`);
    if (this.#vhosts.has(vhost)) {
      draft.problems.push({
        subject: `VirtualHost "${vhost}"`,
        text: "the vhost is claimed twice: share one VirtualHost",
      });
    }
    this.#vhosts.add(vhost);
    if (this.#drafts.push(draft) === 1) whenProgramEnds(() => this.#finish());
  }

  /** A duplicate gets a name of its own, so that it is reported with the other problems and not by the engine. */
  resourceName(type: string, name: string): string {
    const seen = (this.#resourceNames.get(`${type} ${name}`) ?? 0) + 1;
    this.#resourceNames.set(`${type} ${name}`, seen);
    return seen === 1 ? name : `${name}#${seen}`;
  }

  #finish(): void {
    const drafts = this.#drafts;
    this.finished = true;
    for (const draft of drafts) draft.sealed = true;
    // A program that threw has declared half a topology, and the rest must not be taken as removed.
    if (pulumi.log.hasErrors() || process.exitCode) return;

    const plans = drafts.map((draft) => ({ draft, manifest: planVhost(draft.spec, [...draft.declared.keys()]) }));
    const reports = plans.flatMap(({ draft, manifest }) => {
      const rights = draft.grants.map(({ right }) => right);
      const complaints = lint(manifest);
      for (const { subject, text } of complaints.filter(({ warning }) => warning))
        void pulumi.log.warn(`${subject} in vhost "${manifest.vhost}": ${text}`);
      const problems = [...draft.problems, ...lintRights(rights, manifest)];
      return report([...problems, ...complaints.filter(({ warning }) => !warning)], manifest.vhost);
    });
    if (reports.length > 0) throw new pulumi.RunError(reports.join("\n"));
    const guards = plans.flatMap(({ draft, manifest }) => deploy(draft, manifest));
    if (runsUnderCli() && !pulumi.runtime.isDryRun()) failUnlessPassed(guards);
  }
}

/** With --continue-on-error, Pulumi goes on to its deletes after a guard has refused, unless the program fails too. */
function failUnlessPassed(guards: readonly Guard[]): void {
  const unpassed = new Set(guards);
  // The outputs of a resource that failed or was skipped stay unknown.
  for (const guard of guards) guard.ledger.apply(() => unpassed.delete(guard));
  process.once("beforeExit", () => {
    if (unpassed.size === 0 || pulumi.log.hasErrors()) return;
    throw new pulumi.RunError(
      "The RabbitMQ topology was not fully deployed, so the rest of this update is left undone",
    );
  });
}

function report(problems: readonly Problem[], vhost: string): string[] {
  return [...groupBy(problems, ({ subject }) => subject)].flatMap(([subject, own]) => [
    `${subject}${subject.startsWith("VirtualHost") ? "" : ` in vhost "${vhost}"`} is invalid:`,
    ...new Set(own.map(({ text }) => `  ${text}`)),
  ]);
}

/** Under the CLI, Node runs out of work when the program has ended. Inline and under mocks, it never does. */
function whenProgramEnds(finish: () => void): void {
  if (runsUnderCli()) process.once("beforeExit", finish);
  else setImmediate(finish);
}

function runsUnderCli(): boolean {
  return Boolean(process.env.PULUMI_NODEJS_MONITOR);
}

// Ahead of the SDK's own listeners, which print the error.
if (runsUnderCli())
  process.prependListener("uncaughtException", repairStack).prependListener("unhandledRejection", repairStack);

const programs = new WeakMap<object, Program>();

export function currentProgram(): Program {
  const run = pulumi.runtime.getStackResource() ?? programs;
  const known = programs.get(run);
  // Under mocks, one test after another runs a program on the same stack.
  const program = known && (!known.finished || runsUnderCli()) ? known : new Program();
  programs.set(run, program);
  return program;
}
