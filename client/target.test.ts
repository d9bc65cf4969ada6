import fc from "fast-check";
import { publishDelayed } from ".";
import { chooseDelay, offerOf } from "./target";

const LADDER = { exchange: "later", delays: ["1500ms", "2h"], upTo: "1h" };
const LISTED = { exchange: "later", delays: ["5m", "1h"] };
const PLUGIN = { exchange: "later", engine: "plugin" as const };

test.each([
  [LADDER, 0, 0],
  [LADDER, 0.1, 1000],
  [LADDER, 1001, 1500],
  [LADDER, 1501, 2000],
  [LADDER, 3_600_001, 7_200_000],
  [LISTED, 0, 0],
  [LISTED, 1, 300_000],
  [PLUGIN, 100.1, 101],
  [PLUGIN, 2 ** 32 - 1, 2 ** 32 - 1],
])("%j serves %d ms as %d", (target, wantedMs, servedMs) => {
  expect(chooseDelay(offerOf(target), wantedMs, 0)).toBe(servedMs);
});

test("jitter never shortens a delay, and adds no more than itself or the rounding", () => {
  const ms = fc.integer({ min: 0, max: 3_600_000 });
  const random = fc.double({ min: 0, max: 1, maxExcluded: true, noNaN: true });
  fc.assert(
    fc.property(fc.constantFrom(LADDER, LISTED, PLUGIN), ms, ms, random, (target, wantedMs, jitterMs, draw) => {
      const delayMs = chooseDelay(offerOf(target), wantedMs, jitterMs, () => draw);

      expect(delayMs).toBeGreaterThanOrEqual(wantedMs);
      expect(delayMs).toBeLessThanOrEqual(Math.max(wantedMs + jitterMs, chooseDelay(offerOf(target), wantedMs, 0)));
      expect(chooseDelay(offerOf(target), delayMs, 0)).toBe(delayMs);
    }),
  );
});

test("jitter spreads a burst over every second that it allows", () => {
  const delays = Array.from({ length: 100 }, (_, draw) => chooseDelay(offerOf(LADDER), 10_000, 3000, () => draw / 100));

  expect([...new Set(delays)]).toEqual([10_000, 11_000, 12_000, 13_000]);
});

test.each([
  [LADDER, { delay: "2h1ms" }, 'the delay is 2h1ms, but exchange "later" serves at most 2h'],
  [PLUGIN, { delay: 2 ** 32 }, 'use engine "queues" with upTo'],
  [{ ...PLUGIN, upTo: "1d" }, { delay: "2d" }, "serves at most 1d"],
  [LADDER, { delay: "5000" }, 'delay is "5000": add a unit'],
  [LADDER, { delay: -1 }, "delay is -1"],
  [LADDER, { delay: 1, jitter: NaN }, "jitter is NaN"],
  [LADDER, { at: new Date("soon") }, "at is Invalid Date"],
  [LADDER, { at: "2027-01-01" }, "pass a valid Date"],
  [LADDER, { delay: 1, at: new Date() }, "either delay or at"],
  [LADDER, {}, "either delay or at"],
  [LADDER, { delay: 1, expiration: 5 }, "expiration is 5"],
  [{ exchange: "later" }, { delay: 1 }, "its upTo, delays or engine"],
  [{ exchange: "later", upTo: "1 month" }, { delay: 1 }, 'target.upTo is "1 month"'],
])("%j refuses %j before publishing", async (target, options, message) => {
  const channel = { waitForConfirms: jest.fn(), publish: jest.fn() };

  await expect(publishDelayed(channel, target, "key", Buffer.alloc(0), options)).rejects.toThrow(message);
  expect(channel.publish).not.toHaveBeenCalled();
});

test("a channel without confirms is refused", async () => {
  await expect(publishDelayed({}, LADDER, "key", Buffer.alloc(0), { delay: 1 })).rejects.toThrow(
    "createConfirmChannel",
  );
});
