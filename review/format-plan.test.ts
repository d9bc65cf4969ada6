import { planAsMarkdown, planAsText } from "./format-plan";

const planOf = (name: string) => ({
  ok: false,
  stack: "prod",
  changes: [{ vhost: "shop", action: "remove", kind: "Queue", name, summary: "Queue removed", effect: "" } as const],
  refused: [{ vhost: "shop", kind: "Queue", name, text: `queue "${name}" holds 1 message` } as const],
  forced: [],
  notes: [],
});

test("control characters don't reach the terminal", () => {
  const text = planAsText(planOf("a\u001b[2J\nREFUSED"));
  expect(text).not.toContain("\u001b");
  expect(text.match(/^REFUSED/gm)).toHaveLength(1);
});

test("in Markdown a name stays text, also when it ends its own quotes", () => {
  expect(planAsMarkdown(planOf('`a" <img> [b](c) "*')).split("\n").slice(4)).toEqual([
    "> [!CAUTION]",
    "> - **REFUSED** in `shop`: queue `` `a `` \\<img\\> \\[b\\](c) `*` holds 1 message",
    "",
    "#### Vhost `shop`",
    "",
    '- `` `a" <img> [b](c) "* ``: Queue removed.',
  ]);
});
