// Preloaded into what `pulumi` starts. Pulumi's SDK loads TypeScript and half of npm to serialize closures,
// which the library never asks for. Left empty, those modules would fail any test that did.
const Module = require("node:module");

for (const name of ["serializeClosure", "codePaths"]) {
  const file = require.resolve(`@pulumi/pulumi/runtime/closure/${name}`);
  require.cache[file] = Object.assign(new Module(file), { loaded: true });
}
