import type { dynamic } from "@pulumi/pulumi";
import { countDelayed } from "../broker/depth";
import type { LiveVhost } from "../broker/live-vhost";
import { apiPath } from "../broker/management";
import { compare } from "../topology/drift";
import { type Holder, holdsMessages, type Leaving, whatLeaves } from "../topology/leaving";
import type { Component, Manifest, Topology } from "../topology/model";
import { indexByKey, label, objectsOf, topologyOf, wholeTopology } from "../topology/objects";
import { hasDrifted } from "../topology/remnants";
import { ANY, Router } from "../topology/routing";
import { needsUpdate, withBroker, withStoredBroker } from "./access";
import { requireNoneHeld } from "./held-dead-letters";
import { advance, readLedger, supersededSince } from "./ledger";
import { preflight } from "./preflight";
import { prepare } from "./prepare";
import { describeDelayed, refuse, removeEmpty, requireEmpty } from "./refusal";
import { type BeforeInputs, type Guarded, type Ledger, readManifest } from "./state";
import { tearDown } from "./teardown";

/** Everything in a vhost depends on this guard, so it can refuse an update ahead of any write. */
export const before: dynamic.ResourceProvider<BeforeInputs, BeforeInputs & Guarded> = {
  diff: (_id, olds, news) =>
    needsUpdate<BeforeInputs>(olds, news, async (vhost, manifest) => hasDrifted(manifest, await vhost.readExisting())),

  create: (inputs) =>
    withBroker(inputs, async (vhost, manifest) => {
      const live = await readForUpdate(vhost, manifest);
      const nothing = new Map<string, never>();
      await preflight(vhost, { ...inputs, manifest, live: live ?? topologyOf([]), former: nothing, leaving: nothing });
      if (live) await prepare(vhost, manifest, nothing);
      const ledger: Ledger = { revision: 0, ownsVhost: !live, superseded: [] };
      return { id: manifest.vhost, outs: { ...inputs, ledger: JSON.stringify(ledger) } };
    }),

  update: (_id, olds, news) =>
    withBroker(news, async (vhost, manifest) => {
      const previous = readManifest(olds.manifest);
      const ledger = advance(readLedger(olds.ledger), previous, manifest);
      const live = await readForUpdate(vhost, manifest);
      const seen = live ?? topologyOf([]);
      const former = indexByKey(objectsOf(wholeTopology([...supersededSince(ledger, 0), ...previous.components])));
      const leaving = whatLeaves(previous.components, manifest, seen);
      await preflight(vhost, {
        ...news,
        manifest,
        live: seen,
        former,
        leaving: indexByKey(objectsOf(leaving.topology)),
      });

      if (live) {
        const replaced = replacedQueues(previous, manifest, live);
        await requirePluginsDrained(vhost, previous.components, leaving, replaced, live);
        await requireNoneHeld(vhost, manifest, live);
        await requireEmpty(vhost, leaving.holders);
        await removeEmpty(vhost, replaced);
        await prepare(vhost, manifest, former);
      }
      const ownsVhost = !manifest.existing && (ledger.ownsVhost || !live);
      return { outs: { ...news, ledger: JSON.stringify({ ...ledger, ownsVhost }) } };
    }),

  /** The last step of a destroy. After has emptied the vhost, unless no update ever got as far as creating it. */
  delete: (_id, olds) =>
    withStoredBroker(olds, async (vhost, manifest) => {
      const { ownsVhost } = readLedger(olds.ledger);
      await tearDown(vhost, manifest, ownsVhost);
      if (ownsVhost) await vhost.api.delete(apiPath`vhosts/${vhost.name}`);
    }),
};

async function readForUpdate(vhost: LiveVhost, { existing }: Manifest): Promise<Topology | undefined> {
  const live = await vhost.read();
  if (existing && !live)
    throw new Error(`vhost "${vhost.name}" doesn't exist: check its name, or remove existing: true to create it`);
  return live;
}

/** Queues whose arguments change under the same name. No component's own queue does, but for a work queue's type. */
function replacedQueues(previous: Manifest, manifest: Manifest, live: Topology): Holder[] {
  const found = indexByKey(live.queues);
  const forced = new Set(previous.components.filter(({ forceDestroy }) => forceDestroy).map(label));
  return manifest.components.flatMap((owner) =>
    owner.topology.queues
      .filter((queue) => compare([queue], found).different.length > 0)
      .map((object) => ({
        object,
        owner,
        force: manifest.forceDestroy || owner.forceDestroy || forced.has(label(owner)),
      })),
  );
}

/** The plugin drops what is unroutable when due, so what it holds for a queue counts as that queue's. */
async function requirePluginsDrained(
  vhost: LiveVhost,
  components: readonly Component[],
  leaving: Leaving,
  replaced: readonly Holder[],
  live: Topology,
): Promise<void> {
  const guarded = new Set(
    [...leaving.holders, ...replaced].filter(({ force }) => !force).map(({ object }) => object.name),
  );
  const router = new Router(live);
  const feedsGuarded = (exchange: string): boolean =>
    [...router.route({ exchange, envelope: { keys: ANY, headers: ANY } })].some((queue) => guarded.has(queue));
  const lines = components.flatMap((owner) =>
    owner.topology.exchanges
      .filter((object) => holdsMessages(object) && feedsGuarded(object.name) && !owner.forceDestroy)
      .map(async (object) => describeDelayed({ object, owner, force: false }, await countDelayed(vhost, object.name))),
  );
  refuse(vhost, (await Promise.all(lines)).flat());
}
