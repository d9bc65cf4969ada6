import * as pulumi from "@pulumi/pulumi";
import type { Pending } from "./draft";
import { currentProgram } from "./program";

export const TOKEN_PREFIX = "pulumi-rabbitmq-delay:index:";

/** A URN can't hold "::". */
export function urnSafe(name: string): string {
  return name.replace(/%|^:|:(?=:)/g, encodeURIComponent);
}

/**
 * A component whose broker objects are created when the program has ended, and not as its children:
 * a child's URN changes when its parent is wrapped or moved, and Pulumi then deletes the live object.
 */
export abstract class DeferredComponent extends pulumi.ComponentResource {
  #pending?: Pending;

  /** @internal */
  protected constructor(kind: string, name: string, opts?: pulumi.ComponentResourceOptions) {
    super(TOKEN_PREFIX + kind, currentProgram().resourceName(kind, urnSafe(name)), {}, opts);
  }

  /** @internal */
  protected track(pending: Pending): pulumi.Output<unknown> {
    this.#pending = pending;
    return pending.deployed;
  }

  /** `dependsOn` a component waits for this. */
  protected override async initialize(): Promise<void> {
    // Pulumi calls this from its constructor, before ours has run.
    await Promise.resolve();
    await this.#pending?.done;
  }
}
