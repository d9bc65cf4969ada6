import * as pulumi from "@pulumi/pulumi";
import { AFTER_GUARD_TYPE, BEFORE_GUARD_TYPE, GRANTS_GUARD_TYPE } from "../guards/state";

const TYPES = { before: BEFORE_GUARD_TYPE, after: AFTER_GUARD_TYPE, grants: GRANTS_GUARD_TYPE } as const;

/**
 * A dynamic resource whose provider is a fixed shim. A serialized closure would freeze this release's code
 * and this checkout's path in the state.
 */
export class Guard extends pulumi.CustomResource {
  declare readonly ledger: pulumi.Output<string>;

  constructor(side: keyof typeof TYPES, name: string, inputs: pulumi.Inputs, opts: pulumi.CustomResourceOptions) {
    const load = 'require("node:module").createRequire(process.cwd() + "/")("pulumi-rabbitmq-delay/guards")';
    const props = { ledger: undefined, ...inputs, __provider: `exports.handler = () => ${load}.${side};` };
    super(TYPES[side], name, props, { ...opts, additionalSecretOutputs: ["connection", "manifest", "ledger"] });
  }
}
