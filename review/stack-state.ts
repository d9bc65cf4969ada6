import { pulumi, type StackLocation } from "../guards/pulumi-cli";
import { AFTER_GUARD_TYPE, BEFORE_GUARD_TYPE, type Guarded, readManifest } from "../guards/state";
import { groupBy } from "../topology/objects";

export interface StoredGuard {
  readonly urn: string;
  readonly type: string;
  readonly outputs: Guarded;
}

/** The two differ after an update that began and didn't finish. */
export interface StoredVhost {
  /** The last update that passed the checks. */
  readonly before?: StoredGuard;
  /** The last update that finished. */
  readonly after?: StoredGuard;
}

/** The guards in a stack's state, by vhost. It asks no broker. */
export async function readStoredVhosts(location: StackLocation): Promise<Map<string, StoredVhost>> {
  const state = await pulumi<{ deployment?: { resources?: StoredGuard[] } }>(location, "stack", "export");
  const guards = (state.deployment?.resources ?? []).filter(({ type }) =>
    [BEFORE_GUARD_TYPE, AFTER_GUARD_TYPE].includes(type),
  );
  return new Map(
    [...groupBy(guards, ({ outputs }) => readManifest(outputs.manifest).vhost)].map(([vhost, own]) => [
      vhost,
      {
        before: own.find(({ type }) => type === BEFORE_GUARD_TYPE),
        after: own.find(({ type }) => type === AFTER_GUARD_TYPE),
      },
    ]),
  );
}
