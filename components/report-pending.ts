import { connect } from "node:net";
import * as pulumi from "@pulumi/pulumi";
import { PLAN_LISTENER_VARIABLE, type PendingReport, type PendingVhost } from "../guards/pending-report";
import type { BrokerArgs } from "./broker-access";

/** Tells `rabbitmq-delay plan`, if that is who runs this preview, what the guards would be given. */
export function reportPending(pending: PendingVhost, broker: BrokerArgs): void {
  const [port, token] = process.env[PLAN_LISTENER_VARIABLE]?.split(":") ?? [];
  if (!token || !pulumi.runtime.isDryRun()) return;
  const send = (more: Pick<PendingReport, "connection">): Promise<void> =>
    new Promise((resolve, reject) => {
      const report: PendingReport = { token, ...pending, ...more };
      connect(Number(port), "127.0.0.1").on("error", reject).on("close", resolve).end(JSON.stringify(report)).resume();
    });
  // The address stays unknown if this update creates the broker, and then only the first report is sent.
  const first = send({});
  pulumi.output(broker).apply((connection) => first.then(() => send({ connection })));
}
