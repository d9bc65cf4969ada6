import type { dynamic } from "@pulumi/pulumi";
import type { LiveVhost } from "../broker/live-vhost";
import { apiPath } from "../broker/management";
import { withBroker } from "./access";
import { tagsOfAccount } from "./account";
import type { GuardInputs } from "./state";

interface GrantInputs extends GuardInputs {
  readonly users: readonly string[];
}

/**
 * A user has one permissions record in a vhost, which the provider overwrites and later deletes.
 * So a stack's permissions depend on this guard, which lets it have only records that it makes itself.
 */
export const grants: dynamic.ResourceProvider<GrantInputs, GrantInputs> = {
  create: (inputs) =>
    withBroker(inputs, async (vhost) => {
      await requireGrantable(vhost, inputs.users, []);
      return { id: vhost.name, outs: inputs };
    }),

  update: (_id, olds, news) =>
    withBroker(news, async (vhost) => {
      await requireGrantable(vhost, news.users, olds.users);
      return { outs: news };
    }),
};

async function requireGrantable(vhost: LiveVhost, users: readonly string[], ours: readonly string[]): Promise<void> {
  const { username } = vhost.api.connection;
  const obstacleFor = async (user: string): Promise<string[]> => {
    if (user === username)
      return [`user "${user}" deploys this stack, and would lose its rights: grant to another user`];
    if (ours.includes(user)) return [];
    if (!(await vhost.api.find(apiPath`users/${user}`)))
      return [`user "${user}" doesn't exist: create it, or pass the rabbitmq.User that does`];
    if (!(await vhost.api.find(apiPath`permissions/${vhost.name}/${user}`))) return [];
    return [
      `user "${user}" has permissions from another stack or an operator, which a grant would replace: grant to another user, or clear them first`,
    ];
  };
  const lines = (await tagsOfAccount(vhost)).includes("administrator")
    ? (await Promise.all(users.map(obstacleFor))).flat()
    : [`user "${username}" can't set permissions: give it the tag "administrator", or remove the grants`];
  if (lines.length > 0) throw new Error([`Refusing to grant in vhost "${vhost.name}":`, ...lines].join("\n  "));
}
