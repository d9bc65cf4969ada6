import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

const tests = ["**/*.test.ts", "**/*.testkit.ts", "e2e/**"];
const forbidImports = (files, group) => ({
  files,
  ignores: tests,
  rules: { "no-restricted-imports": ["error", { patterns: [{ group }] }] },
});

export default defineConfig(
  { ignores: ["dist", ".local"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ["**/*.ts"],
    ignores: tests,
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  {
    files: ["**/*.js"],
    languageOptions: {
      sourceType: "commonjs",
      globals: { __dirname: "readonly", Buffer: "readonly", console: "readonly", process: "readonly" },
    },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  forbidImports(["topology/**"], ["../*", "@pulumi/*", "amqplib", "undici", "node:*"]),
  forbidImports(["client/**"], ["../*", "!../topology", "@pulumi/*"]),
  forbidImports(["broker/**", "cli/**", "guards/**", "smoke-tests/**"], ["**/toolchain/*", "**/components/*"]),
  // Pulumi compiles infra/ with settings of its own, which the rest of the source is not written for.
  forbidImports(["infra/**"], ["../*"]),
  forbidImports(["components/**"], ["**/toolchain/*"]),
);
