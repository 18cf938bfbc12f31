// Numbers and names as people read them.

const digits = (most, more) => new Intl.NumberFormat("en", { maximumSignificantDigits: most, ...more });
const [PLAIN, COMPACT] = [digits(3), digits(3, { notation: "compact" })];

export const whole = (value) => Math.round(value).toLocaleString("en");
export const brief = (value) => (Math.abs(value) >= 10_000 ? COMPACT : PLAIN).format(value);
export const percent = (value) => `${+(100 * value).toFixed(1)}%`;
export const fixed = (value, places = 3) => (value == null ? "–" : value.toFixed(places));

// What rounds to zero has no sign.
export function signed(value, form = whole) {
  const size = form(Math.abs(value));
  if (size === form(0)) return size;
  return (value > 0 ? "+" : "−") + size;
}

export const span = (interval, form) => (interval ? `${form(interval[0])} to ${form(interval[1])}` : "–");
export const spaced = (name) => String(name ?? "").replaceAll("_", " ");
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
