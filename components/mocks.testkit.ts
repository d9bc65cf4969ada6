import * as pulumi from "@pulumi/pulumi";

const CONFIG = {
  "rabbitmq:endpoint": "http://127.0.0.1:1",
  "rabbitmq:username": "admin",
  "rabbitmq:password": "hunter2",
};

/** Runs a program under Pulumi's mocks, for the shapes of its resources only. Rejects as the program would. */
export async function resourcesOf(program: () => unknown, config: Record<string, string> = CONFIG) {
  const resources: pulumi.runtime.MockResourceArgs[] = [];
  let finish;
  const afterGuard = new Promise((resolve) => (finish = resolve));
  await pulumi.runtime.setMocks(
    {
      newResource(args) {
        resources.push(args);
        if (args.type.endsWith(":After")) finish();
        return { id: args.name, state: args.inputs };
      },
      call: () => ({}),
    },
    "orders",
  );
  pulumi.runtime.setAllConfig(config);

  try {
    runToEnd(program);
    await afterGuard;
  } finally {
    // Otherwise the last registrations would reach the next test's mocks.
    await pulumi.runtime.waitForRPCs();
  }
  return resources;
}

/** The library finishes in a setImmediate, where a test couldn't catch what it throws. */
function runToEnd(program: () => unknown) {
  const deferred = jest.spyOn(globalThis, "setImmediate").mockImplementation((() => {}) as never);
  try {
    program();
  } finally {
    const callbacks = deferred.mock.calls.map(([callback]) => callback);
    deferred.mockRestore();
    callbacks.forEach((callback) => callback());
  }
}
