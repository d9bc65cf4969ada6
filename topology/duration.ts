/** The largest message TTL that RabbitMQ takes: ten years. */
export const MAX_TTL_MS = 315_360_000_000;

/** The plugin delivers at once when x-delay is larger. */
export const MAX_PLUGIN_DELAY_MS = 2 ** 32 - 1;

const MAX_TEXT_LENGTH = 100;

const UNITS = [
  { ms: 604_800_000, spellings: ["w", "wk", "wks", "week", "weeks"] },
  { ms: 86_400_000, spellings: ["d", "day", "days"] },
  { ms: 3_600_000, spellings: ["h", "hr", "hrs", "hour", "hours"] },
  { ms: 60_000, spellings: ["m", "min", "mins", "minute", "minutes"] },
  { ms: 1000, spellings: ["s", "sec", "secs", "second", "seconds"] },
  { ms: 1, spellings: ["ms", "msec", "msecs", "millis", "millisecond", "milliseconds"] },
] as const;

const NUMBER = String.raw`(\d+(?:\.\d+)?|\.\d+)`;
const TERM = new RegExp(String.raw`${NUMBER}\s*([a-z]*)\.?(?:,?\s*and\s+|,\s*|\s*)`, "giy");
const ISO_8601 = new RegExp(
  `^P(?:${NUMBER}W)?(?:${NUMBER}D)?(?:T(?:${NUMBER}H)?(?:${NUMBER}M)?(?:${NUMBER}S)?)?$`,
  "i",
);

const HOW_TO_WRITE = 'write a number and a unit (ms, s, m, h, d or w), such as "30m" or "1h30m"';
const NO_CALENDAR_UNITS = 'months and years have no fixed length, so use days, such as "30d"';

/** The message says how to fix the text. */
export class DurationError extends Error {}

type Term = readonly [amount: string, unitMs: number];

/** Reads "30m", "30 min", "1h30m", "1.5h" or "PT30M" as milliseconds. */
export function parseDuration(typed: string): number {
  if (typed.length > MAX_TEXT_LENGTH) throw new DurationError(`keep it under ${MAX_TEXT_LENGTH} characters`);
  const text = typed.normalize("NFKC").trim();
  if (/^[-−]/.test(text)) throw new DurationError("a duration cannot be negative, so remove the minus sign");
  if (/\d,\d/.test(text)) {
    throw new DurationError('a comma could mark decimals or thousands, so write "1.5h" or "1500ms"');
  }
  const terms = /^P/i.test(text) ? isoTerms(text) : writtenTerms(text);
  if (terms.length === 0) throw new DurationError(HOW_TO_WRITE);
  return terms.reduce((sum, term) => sum + exactMs(term), 0);
}

/** As parseDuration, with an error that names the place and the value. */
export function readDuration(place: string, text: string, minMs = 0): number {
  try {
    const ms = parseDuration(text);
    if (ms < minMs) throw new DurationError(`use at least ${formatDuration(minMs)}`);
    return ms;
  } catch (error) {
    const shown = JSON.stringify(text.slice(0, MAX_TEXT_LENGTH));
    throw new DurationError(`${place} is ${shown}: ${(error as Error).message}`, { cause: error });
  }
}

function isoTerms(text: string): Term[] {
  if (/^P[^T]*\d[YM]/i.test(text)) throw new DurationError(`${NO_CALENDAR_UNITS}; minutes follow a T, as in "PT30M"`);
  const amounts = ISO_8601.exec(text)?.slice(1) ?? [];
  return UNITS.flatMap((unit, index): Term[] => (amounts[index] ? [[amounts[index], unit.ms]] : []));
}

function writtenTerms(text: string): Term[] {
  const matches = [...text.matchAll(TERM)];
  if (matches.map(([whole]) => whole).join("") !== text) return [];
  const terms = matches.map(([, amount = "", unit = ""]): Term => [amount, unitMs(amount, unit)]);
  if (new Set(terms.map(([, ms]) => ms)).size < terms.length) throw new DurationError("use each unit once");
  return terms;
}

function unitMs(amount: string, spelling: string): number {
  if (spelling === "") throw new DurationError(`add a unit, such as "${amount}ms", "${amount}s" or "${amount}m"`);
  if (spelling === "M") throw new DurationError(`"M" could be minutes or months, so write "${amount}m" for minutes`);
  if (/^(mos?|months?|y|yrs?|years?)$/i.test(spelling)) throw new DurationError(NO_CALENDAR_UNITS);
  const unit = UNITS.find(({ spellings }) => spellings.some((known) => known === spelling.toLowerCase()));
  if (!unit) throw new DurationError(HOW_TO_WRITE);
  return unit.ms;
}

/** In floating point, 1.1 hours is not a whole number of milliseconds. */
function exactMs([amount, unit]: Term): number {
  const [whole = "", fraction = ""] = amount.split(".");
  const scale = 10n ** BigInt(fraction.length);
  const scaled = BigInt(whole + fraction) * BigInt(unit);
  if (scaled % scale !== 0n) throw new DurationError("round it to whole milliseconds");
  return Number(scaled / scale);
}

/** The one spelling of a duration, such as "1h30m". Queue names hold it, so it must never change. */
export function formatDuration(ms: number): string {
  let rest = ms;
  let text = "";
  for (const unit of UNITS.slice(1)) {
    if (rest >= unit.ms) text += `${Math.floor(rest / unit.ms)}${unit.spellings[0]}`;
    rest %= unit.ms;
  }
  return text || "0s";
}
