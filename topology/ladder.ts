import { formatDuration } from "./duration";

/** The clock ladder's arithmetic and wire format. Publishers in other languages rely on both, so neither may change. */

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** What one step of each digit is worth, from the top. Days are decimal: a year takes 21 queues for them, not 365. */
export const DIGITS_MS = [100 * DAY, 10 * DAY, DAY, HOUR, 10 * MINUTE, MINUTE, 10 * SECOND, SECOND] as const;

export interface Rung {
  readonly unitMs: number;
  readonly value: number;
}

/** A whole number of seconds as a clock shows it, from its first digit that isn't zero. */
export function digitsOf(delayMs: number): Rung[] {
  return DIGITS_MS.map((unitMs, index) => ({
    unitMs,
    value: Math.floor((delayMs % (DIGITS_MS[index - 1] ?? Infinity)) / unitMs),
  })).filter(({ unitMs }) => unitMs <= delayMs);
}

/** The wait queues that the delays up to `upToMs` pass through. */
export function rungsUpTo(upToMs: number): Rung[] {
  return DIGITS_MS.flatMap((unitMs, index) => {
    const highest = Math.floor(Math.min(upToMs, (DIGITS_MS[index - 1] ?? Infinity) - 1) / unitMs);
    return Array.from({ length: highest }, (_, below) => ({ unitMs, value: below + 1 }));
  });
}

/**
 * The extra routing key that picks a rung. It also reaches the consumers' exchange, so it has
 * twelve unlikely words: only a pattern of nothing but wildcards, with a "#", matches it.
 */
export function rungKey({ unitMs, value }: Rung): string {
  return `~${value}x${formatDuration(unitMs)}${".~".repeat(11)}`;
}
