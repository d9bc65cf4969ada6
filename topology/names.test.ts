import fc from "fast-check";
import { exactPattern, names, waitQueuePattern } from "./names";

const name = fc.string({ unit: fc.constantFrom(..."ab.+*?|()[]{}^$\\- 延"), minLength: 1, maxLength: 4 });

test("a name in a pattern stays text", () => {
  fc.assert(
    fc.property(
      name,
      name,
      (one, other) =>
        new RegExp(exactPattern(one)).test(one) && new RegExp(exactPattern(one)).test(other) === (one === other),
    ),
  );
});

test("a shield matches the wait queues of its component and of no other", () => {
  fc.assert(
    fc.property(
      name,
      name,
      fc.integer({ min: 1 }),
      fc.constantFrom("quorum", "classic"),
      (one, other, delayMs, type) => {
        const matched = [one, other, `${one}.wait.1s`].map((owner) =>
          new RegExp(waitQueuePattern(one)).test(names.wait(owner, delayMs, type)),
        );
        expect(matched).toEqual([true, one === other, false]);
      },
    ),
  );
});
