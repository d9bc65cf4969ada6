const shared = {
  transform: { "\\.ts$": ["@swc/jest", { jsc: { target: "es2022" } }] },
  modulePathIgnorePatterns: ["<rootDir>/.local/", "<rootDir>/dist/"],
};

module.exports = {
  maxWorkers: 3,
  testSequencer: "<rootDir>/e2e/support/sequencer.js",
  testTimeout: 600_000,
  projects: [
    {
      ...shared,
      displayName: "unit",
      testMatch: ["<rootDir>/**/*.test.ts"],
      testPathIgnorePatterns: ["<rootDir>/e2e/", "<rootDir>/smoke-tests/deployed.test.ts"],
      setupFiles: ["<rootDir>/topology/seed.testkit.ts"],
    },
    {
      ...shared,
      displayName: "e2e",
      testMatch: ["<rootDir>/e2e/**/*.test.ts"],
      globalSetup: "<rootDir>/e2e/support/start-broker.js",
      globalTeardown: "<rootDir>/e2e/support/stop-broker.js",
    },
    { ...shared, displayName: "cluster", testMatch: ["<rootDir>/e2e/cluster/*.cluster.ts"] },
    { ...shared, displayName: "smoke", testMatch: ["<rootDir>/smoke-tests/deployed.test.ts"] },
  ],
};
