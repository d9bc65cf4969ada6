import { messagesIn, readDepth } from "../broker/depth";
import { LiveVhost } from "../broker/live-vhost";
import { BrokerError, type Connection } from "../broker/management";
import { withFilesIn } from "../guards/deployed-stack";
import type { StackLocation } from "../guards/pulumi-cli";
import { counted, type Objection } from "../guards/refusal";
import { type Guarded, readManifest } from "../guards/state";
import type { Component, Manifest, Topology } from "../topology/model";
import { describe, indexByKey, keyOf, label, topologyOf } from "../topology/objects";
import { queuesOf } from "../topology/retired";
import { type Change, changesOf } from "./changes";
import { type Preview, runPreview } from "./preview";
import { readStoredVhosts, type StoredVhost } from "./stack-state";
import { judge, type Update } from "./verdict";

/** A reason to stop and look. */
export interface Alarm {
  readonly vhost: string;
  readonly kind: Component["kind"];
  readonly name: string;
  readonly text: string;
  readonly messages?: number;
}

export interface Plan {
  /** Nothing would be refused, and forceDestroy lets nothing through. */
  readonly ok: boolean;
  readonly stack: string;
  readonly changes: readonly (Change & { readonly vhost: string })[];
  readonly refused: readonly Alarm[];
  readonly forced: readonly Alarm[];
  readonly notes: readonly string[];
}

type VhostPlan = Omit<Plan, "ok" | "stack">;

/** What `pulumi up` would do to messages. It changes neither the stack nor the broker. */
export async function makePlan(location: StackLocation): Promise<Plan> {
  const stored = await readStoredVhosts(location);
  const preview = await runPreview(location);
  const vhosts = [...new Set([...preview.pending.keys(), ...stored.keys()])].sort();
  const plans = await Promise.all(vhosts.map((name) => planVhost(location, name, stored.get(name) ?? {}, preview)));
  const [refused, forced] = [plans.flatMap((plan) => plan.refused), plans.flatMap((plan) => plan.forced)];
  return {
    ok: refused.length + forced.length === 0,
    stack: location.stack,
    changes: plans.flatMap(({ changes }) => changes),
    refused,
    forced,
    notes: [...plans.flatMap(({ notes }) => notes), ...otherResources(preview), ...preview.warnings],
  };
}

async function planVhost(
  location: StackLocation,
  name: string,
  { before, after }: StoredVhost,
  preview: Preview,
): Promise<VhostPlan> {
  const pending = preview.pending.get(name);
  const step = preview.steps.find(({ urn }) => urn === before?.urn);
  if (!pending && step?.op !== "delete")
    throw new Error(`the program didn't report vhost "${name}": run the rabbitmq-delay that the program itself uses`);
  const update: Update = { before: before?.outputs, after: after?.outputs, pending, beforeRuns: !before || !!step };
  const deployed = after && readManifest(after.outputs.manifest);
  const inVhost = (changes: Change[]): Plan["changes"] => changes.map((change) => ({ vhost: name, ...change }));
  const blind = { changes: inVhost(changesOf(deployed, pending?.manifest)), refused: [], forced: [], notes: [] };

  // A delete doesn't run the program, so the guards have only what they stored.
  const connection = pending ? pending.connection : (after ?? before)?.outputs.connection;
  const unasked = `The broker of vhost "${name}" can't be asked before the update, so no refusal is foreseen.`;
  if (!connection) return { ...blind, notes: [unasked] };
  try {
    return await LiveVhost.use(withFilesIn(location.cwd ?? ".", connection), name, async (vhost) => {
      const live = await vhost.read();
      const seen = live ?? topologyOf([]);
      const [{ refused, forced }, counts] = await Promise.all([
        judge(vhost, update, live),
        countMessages(vhost, seen, deployed, pending?.manifest),
      ]);
      return {
        changes: inVhost(changesOf(deployed, pending?.manifest, { live: seen, counts })),
        refused: refused.map((objection) => alarm(name, objection, objection.text)),
        forced: forced.map((objection) => alarm(name, objection, describeLoss(objection))),
        notes: brokerChange(name, update.after, connection),
      };
    });
  } catch (error) {
    if (!(error instanceof BrokerError)) throw error;
    if (!before && pending?.waitsForBroker) return { ...blind, notes: [`${unasked} Now: ${error.message}.`] };
    // A guard that can't ask the broker refuses.
    return { ...blind, refused: [{ vhost: name, kind: "VirtualHost", name, text: error.message }] };
  }
}

/** Only what a change may speak of is counted: the queues of edited components, and retired ones. */
async function countMessages(
  vhost: LiveVhost,
  live: Topology,
  deployed: Manifest | undefined,
  pending: Manifest | undefined,
): Promise<Map<string, number>> {
  const [olds, news] = [deployed?.components ?? [], pending?.components ?? []];
  const oldTexts = new Set(olds.map((component) => JSON.stringify(component)));
  const unedited = new Set(news.filter((component) => oldTexts.has(JSON.stringify(component))).map(label));
  const present = indexByKey(live.queues);
  const queues = [...olds, ...news].flatMap((component) =>
    queuesOf(component, live).filter(
      (queue) =>
        present.has(keyOf(queue)) && !(unedited.has(label(component)) && component.topology.queues.includes(queue)),
    ),
  );
  const names = [...new Set(queues.map(({ name }) => name))];
  return new Map(
    await Promise.all(names.map(async (name) => [name, messagesIn(await readDepth(vhost, name))] as const)),
  );
}

function alarm(vhost: string, { owner, loss }: Objection, text: string): Alarm {
  return { vhost, kind: owner.kind, name: owner.name, text, messages: loss?.messages };
}

function describeLoss({ owner, loss, text }: Objection): string {
  if (!loss) return text;
  const subject = `${describe(loss.object)} of ${label(owner)}`;
  return loss.messages > 0
    ? `forceDestroy lets this update delete ${counted(loss.messages, "message")} in ${subject}`
    : `forceDestroy lets this update delete ${subject} under its consumers`;
}

function brokerChange(vhost: string, deployed: Guarded | undefined, connection: Connection): string[] {
  // Only the host is shown: an address may hold a password.
  const [from, to] = [deployed?.connection ?? connection, connection].map(({ endpoint }) =>
    URL.canParse(endpoint) ? new URL(endpoint).host : "?",
  );
  if (from === to) return [];
  return [`Vhost "${vhost}" moves from ${from} to ${to}. If that is another broker, its messages stay behind.`];
}

/** The resources that a manifest accounts for, when they are children of a Topology component. */
const EXPLAINED = /:index:Topology\$(.*:(VHost|Exchange|Queue|Binding|Policy)|pulumi-nodejs:dynamic.*)$/;

function otherResources({ steps }: Preview): string[] {
  const others = steps.filter(({ urn, newState, oldState }) => {
    const state = newState ?? oldState;
    return state?.custom && !state.type.startsWith("pulumi:providers:") && !EXPLAINED.test(urn.split("::")[2] ?? "");
  });
  const count = new Set(others.map(({ urn }) => urn)).size;
  return count === 0 ? [] : [`The update also changes ${counted(count, "other resource")}: see "pulumi preview".`];
}
