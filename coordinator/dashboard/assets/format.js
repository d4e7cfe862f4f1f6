// Numbers and times as people read them.

/** The end of what a `Date` can hold. */
const LAST_UNIX_MS = 8.64e15;
const whole = new Intl.NumberFormat("en");
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

/** @param {number} number */
export const count = (number) => whole.format(number);

/** Three significant digits, but no whole digit is lost. @param {number} number */
export const rounded = (number) => (number < 100 ? threeDigits.format(number) : count(Math.round(number)));

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Data in powers of 1,000, or memory in powers of 1,024. @param {number} number @param {1000 | 1024} [base] */
export function bytes(number, base = 1000) {
  const units = base === 1000 ? ["B", "kB", "MB", "GB", "TB", "PB"] : ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = units.findLastIndex((_, power) => power === 0 || number >= base ** power);
  return `${rounded(number / base ** power)} ${units[power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds > 0 && seconds < 1) return `${rounded(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${rounded(Math.round(seconds * 10) / 10)} s`;
  /** @type {(amount: number, ratio: number, large: string, small: string) => string} */
  const inTwo = (amount, ratio, large, small) =>
    `${count(Math.floor(amount / ratio))} ${large}${amount % ratio ? ` ${amount % ratio} ${small}` : ""}`;
  if (seconds < 3599.5) return inTwo(Math.round(seconds), 60, "min", "s");
  if (seconds < 86_370) return inTwo(Math.round(seconds / 60), 60, "h", "min");
  return inTwo(Math.round(seconds / 3600), 24, "d", "h");
}

/** With its date, unless that is today's. @param {number} unixMs */
export function time(unixMs) {
  return (new Date(unixMs).toDateString() === new Date().toDateString() ? clock : dates).format(unixMs);
}

/** @param {number} unixMs */
export const dateTime = (unixMs) => dates.format(Math.min(unixMs, LAST_UNIX_MS));
