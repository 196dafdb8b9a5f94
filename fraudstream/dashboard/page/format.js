// Writes numbers and times for people.

export const NOTHING = "–";

const FIRST_REAL_DATE_S = 631_152_000;
const LAST_REAL_DATE_S = 1e11;
const DATE = { day: "numeric", month: "short", year: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", timeZoneName: "short" };
const inOwnZone = new Intl.DateTimeFormat("en-GB", { ...DATE, ...CLOCK });
const inUtc = new Intl.DateTimeFormat("en-GB", { ...DATE, ...CLOCK, timeZone: "UTC" });

export const whole = (number) =>
  number == null ? NOTHING : Math.round(number).toLocaleString("en");

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export const score = (number) => number?.toFixed(3) ?? NOTHING;

export function money(amount) {
  return (
    amount?.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }) ?? NOTHING
  );
}

export function value(shown) {
  if (typeof shown !== "number") return String(shown ?? "empty");
  if (shown !== 0 && Math.abs(shown) < 0.005) return String(shown);
  // A whole number may be a code, such as a postcode.
  return Number.isInteger(shown) ? String(shown) : money(shown);
}

/** Takes seconds since 1970, or an ISO date. */
export function moment(when) {
  const date = new Date(typeof when === "number" ? when * 1000 : when);
  return Number.isNaN(date.getTime()) ? NOTHING : inOwnZone.format(date);
}

/** A feed's time with no zone counts as UTC, so in UTC it reads as the feed wrote it. */
export function transactionTime(seconds) {
  if (seconds == null) return null;
  const isDate = seconds >= FIRST_REAL_DATE_S && seconds <= LAST_REAL_DATE_S;
  return isDate ? inUtc.format(seconds * 1000) : `time ${value(seconds)}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${whole(seconds * 1000)} ms`;
  if (seconds < 120) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 7200) return `${whole(seconds / 60)} min`;
  if (seconds < 172_800) return `${whole(seconds / 3600)} h`;
  return `${whole(seconds / 86_400)} days`;
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
