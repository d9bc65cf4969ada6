import { type LocalBroker, runningBroker } from "./broker";
import { BROKER_DIR, STATE_DIR } from "./paths";
import { type LocalPulumi, preparePulumi } from "./pulumi";

/** Where the user typed the command: npm runs scripts in the repository instead. */
export const TYPED_IN = process.env.INIT_CWD ?? process.cwd();

export function brokerVariables({ managementUrl, username, password }: LocalBroker): NodeJS.ProcessEnv {
  return { RABBITMQ_ENDPOINT: managementUrl, RABBITMQ_USERNAME: username, RABBITMQ_PASSWORD: password };
}

/** Pulumi on the local backend, pointed at the local broker if that runs. */
export async function localPulumi(): Promise<LocalPulumi> {
  const [pulumi, broker] = await Promise.all([preparePulumi(STATE_DIR), runningBroker(BROKER_DIR)]);
  return { ...pulumi, env: { ...pulumi.env, ...(broker && brokerVariables(broker)) } };
}
