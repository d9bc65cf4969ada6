import type { dynamic } from "@pulumi/pulumi";
import { apiPath } from "../broker/management";
import { hasDrifted } from "../topology/remnants";
import { needsUpdate, withBroker, withStoredBroker } from "./access";
import { surveyUpdate } from "./checks";
import { readLedger } from "./ledger";
import { prepare } from "./prepare";
import { removeEmpty, requireEmpty } from "./refusal";
import { type BeforeInputs, type Guarded, writeStored } from "./state";
import { tearDown } from "./teardown";

/** Everything in a vhost depends on this guard, so it can refuse an update ahead of any write. */
export const before: dynamic.ResourceProvider<BeforeInputs, BeforeInputs & Guarded> = {
  diff: (_id, olds, news) =>
    needsUpdate<BeforeInputs>(olds, news, async (vhost, manifest) => hasDrifted(manifest, await vhost.readExisting())),

  create: (inputs) => begin(undefined, inputs),

  update: async (_id, olds, news) => ({ outs: (await begin(olds, news)).outs }),

  /** The last step of a destroy. After has emptied the vhost, unless no update ever got as far as creating it. */
  delete: (_id, olds) =>
    withStoredBroker(olds, async (vhost, manifest) => {
      const ownsVhost = await tearDown(vhost, manifest, readLedger(olds.ledger));
      if (ownsVhost) await vhost.api.delete(apiPath`vhosts/${vhost.name}`);
    }),
};

function begin(olds: Guarded | undefined, news: BeforeInputs): Promise<{ id: string; outs: BeforeInputs & Guarded }> {
  return withBroker(news, async (vhost, manifest) => {
    const { live, former, ledger, checks, replaced } = await surveyUpdate(vhost, olds, news, requireEmpty);
    for (const check of checks) await check();
    await removeEmpty(vhost, replaced);
    if (live) await prepare(vhost, manifest, former);
    return { id: manifest.vhost, outs: { ...news, ledger: writeStored(ledger) } };
  });
}
