import * as pulumi from "@pulumi/pulumi";
import type * as z from "zod";
import type { Component, Problem } from "../topology/model";
import { label } from "../topology/objects";
import type { Right } from "../topology/permissions";
import type { VhostSpec } from "../topology/plan-vhost";
import type { BrokerAccess } from "./broker-access";
import { type Grant, type Grantee, nameOf, userProblems } from "./grants";
import { parseArgs } from "./parse-args";
import { objectName } from "./schemas";

/** A component that is planned but not yet created. */
export class Pending {
  /** Resolves when the component's resources exist, and carries them as its dependencies. */
  readonly deployed: pulumi.Output<unknown>;
  readonly done: Promise<unknown>;
  readonly resolve: (resources: readonly pulumi.CustomResource[]) => void;

  constructor(readonly dependsOn?: pulumi.ResourceOptions["dependsOn"]) {
    let resolve: Pending["resolve"] = () => {};
    const resources = new Promise<readonly pulumi.CustomResource[]>((settle) => (resolve = settle));
    this.resolve = resolve;
    const urns = resources.then((all) => pulumi.all(all.map(({ urn }) => urn)));
    this.deployed = pulumi.output(urns);
    this.done = new Promise((settle) => this.deployed.apply(settle));
  }
}

/** All that a program has declared in one vhost so far. */
export class Draft {
  readonly declared = new Map<Component, Pending>();
  readonly problems: Problem[] = [];
  readonly grants: Grant[] = [];
  readonly vhost = new Pending();
  sealed = false;

  constructor(
    readonly spec: VhostSpec,
    readonly access: BrokerAccess,
    readonly options: Pick<pulumi.ResourceOptions, "dependsOn" | "protect">,
  ) {}

  /** Bad arguments don't throw here: they are reported together when the program has ended. */
  declare<Spec>(
    identity: Pick<Component, "kind" | "name">,
    schema: z.ZodType<Spec>,
    args: unknown,
    plan: (spec: Spec) => Component,
    dependsOn?: pulumi.ResourceOptions["dependsOn"],
  ): Pending {
    const name = parseArgs(objectName, identity.name, "name");
    const subject = name.problems ? label({ ...identity, name: shortName(identity.name) }) : label(identity);
    if (this.sealed) throw tooLate(subject);
    const parsed = parseArgs(schema, args);
    const pending = new Pending(dependsOn);
    if (name.problems || parsed.problems) {
      this.problems.push(...[...(name.problems ?? []), ...(parsed.problems ?? [])].map((text) => ({ subject, text })));
    } else {
      this.declared.set(plan(parsed.spec), pending);
    }
    return pending;
  }

  grant(grantee: Grantee, right: Right): void {
    if (this.sealed) throw tooLate(`A grant in vhost "${this.spec.vhost}"`);
    const user = nameOf(grantee);
    this.complain(userProblems(user));
    this.grants.push({ user, right });
  }

  /** For what belongs to no component. */
  complain(texts: readonly string[]): void {
    this.problems.push(...texts.map((text) => ({ subject: `VirtualHost "${this.spec.vhost}"`, text })));
  }
}

/** A name that is safe to print, whatever was passed as one. */
export function shortName(name: unknown): string {
  return typeof name === "string" ? name.slice(0, 255) : "?";
}

export function tooLate(subject: string): Error {
  return new pulumi.RunError(
    `${subject} was declared after the topology began to deploy: declare it without waiting for a component's outputs`,
  );
}
