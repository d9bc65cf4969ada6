import { readFileSync } from "node:fs";
import { join } from "node:path";
import { advancedConfig, BEST_SETTINGS } from "./settings";

test("the docs give the settings that are shipped", () => {
  const page = readFileSync(join(__dirname, "../docs/performance.md"), "utf8");
  const squeezed = (text: string) => text.replace(/\s/g, "");

  expect(squeezed(/```erlang(.*?)```/s.exec(page)![1])).toBe(squeezed(advancedConfig(BEST_SETTINGS.applications)));
  expect(page).toContain(`RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="${BEST_SETTINGS.erlangFlags}"`);
});
