import { backoff } from "./backoff";

test("a backoff grows by its factor up to its maximum", () => {
  expect(backoff({ first: "10s", attempts: 4 })).toEqual(["10s", "20s", "40s", "1m20s"]);
  expect(backoff({ first: "1 sec", factor: 1.5, max: "3s", attempts: 5 })).toEqual([
    "1s",
    "1s500ms",
    "2s250ms",
    "3s",
    "3s",
  ]);
  expect(backoff({ first: "1s", factor: 1e300, max: "1h", attempts: 100 }).at(-1)).toBe("1h");
});

test.each([
  [
    { first: "10", factor: 0.5, attempts: 101 },
    /first is "10": add a unit.*\n.*factor is 0.5.*\n.*attempts is 101: use at most 100/,
  ],
  [{ first: "1m", max: "10s", attempts: 2 }, 'max is "10s": make it at least as long as first'],
  [{ first: "1m", attempts: 60 }, "max is missing: the last wait would be over 3650d"],
])("a bad backoff names the value and the fix", (args, message) => {
  expect(() => backoff(args)).toThrow(message);
});
