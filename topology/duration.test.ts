import fc from "fast-check";
import { DurationError, formatDuration, MAX_TTL_MS, parseDuration } from "./duration";

test.each([
  ...[
    "30m",
    "30 min",
    "30 Minutes",
    "30 mins.",
    " 30m\n",
    "30\u00a0min",
    "３０ｍ",
    "0.5h",
    ".5 hr",
    "1800s",
    "PT30M",
    "pt0.5h",
  ].map((text) => [text, 1_800_000]),
  ...["1h30m", "1.5h", "1h 30m", "1 hour, 30 minutes", "1 hour and 30 minutes", "30m1h", "90m", "PT1H30M"].map(
    (text) => [text, 5_400_000],
  ),
  ...["7d", "1w", "168H", "P7D", "P1W", "P6DT24H"].map((text) => [text, 604_800_000]),
  ["1.1h", 3_960_000],
  ["250MS", 250],
  ["PT0.001S", 1],
])("%j is %d ms", (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each([
  ["5000", 'add a unit, such as "5000ms"'],
  ["1h30", 'add a unit, such as "30ms"'],
  ["-5m", "negative"],
  ["1,5h", "comma"],
  ["1,500ms", "comma"],
  ["3M", "minutes or months"],
  ["1 month", "no fixed length"],
  ["P30M", '"PT30M"'],
  ["0.5ms", "whole milliseconds"],
  ["5m 5min", "each unit once"],
  ["1 500ms", "add a unit"],
  ["1.5.5h", "add a unit"],
  ["1e3s", "a number and a unit"],
  ["00:30", "a number and a unit"],
  ["30 parsecs", "a number and a unit"],
  ["PT", "a number and a unit"],
  ["", "a number and a unit"],
  ["9".repeat(1_000_000), "under 100 characters"],
])("refusal %# names its cause", (text, fix) => {
  expect(() => parseDuration(text)).toThrow(fix);
});

test.each([
  [1_800_000, "30m"],
  [5_400_000, "1h30m"],
  [86_400_000, "1d"],
  [1_209_600_000, "14d"],
  [90_061_001, "1d1h1m1s1ms"],
])("%d ms is always spelt %s, since queues are named after it", (ms, text) => {
  expect(formatDuration(ms)).toBe(text);
});

test("every duration reads back from its spelling", () => {
  fc.assert(fc.property(fc.integer({ min: 0, max: MAX_TTL_MS }), (ms) => parseDuration(formatDuration(ms)) === ms));
});

test("any text gives a number or a fix", () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(..."0123456789.,- hmsdPTx") }), (text) => {
      try {
        return parseDuration(text) >= 0;
      } catch (error) {
        return error instanceof DurationError;
      }
    }),
  );
});
