// Numbers as people read them.

export const DEGREES = 180 / Math.PI;

export function fixed(value, digits) {
  const text = value.toFixed(digits);
  return Number.isNaN(value) ? "–" : +text === 0 ? text.replace("-", "") : text.replace("-", "−");
}

/** Each takes a value from SI units. `least` is the smallest range of a plot, in SI units. */
const unit = (factor, suffix, digits, least) => ({ factor, suffix, digits, least });
const OTHER_UNITS = { acceleration: unit(1, " m/s²", 2, 0.05), field: unit(1e6, " µT", 1, 5e-7), interval: unit(1000, " ms", 2, 1e-3) };
const IN_DEGREES = { ...OTHER_UNITS, angle: unit(DEGREES, "°", 2, 0.5 / DEGREES), rate: unit(DEGREES, "°/s", 1, 0.01) };
const IN_RADIANS = { ...OTHER_UNITS, angle: unit(1, " rad", 3, 0.5 / DEGREES), rate: unit(1, " rad/s", 3, 0.01) };

export const unitsFor = (degrees) => (degrees ? IN_DEGREES : IN_RADIANS);
export const inUnit = (value, { factor, suffix, digits }) => (Number.isNaN(value) ? "–" : fixed(value * factor, digits) + suffix);
export const angle = (radians, degrees) => inUnit(radians, unitsFor(degrees).angle);

export function duration(seconds) {
  const [value, unit] =
    seconds < 1 ? [seconds * 1000, "ms"]
    : seconds < 1000 ? [seconds, "s"]
    : seconds < 7200 ? [seconds / 60, "min"]
    : [seconds / 3600, "h"];
  return `${+value.toPrecision(3)} ${unit}`;
}

/** Rounded down, so that `--start` includes that time. */
export const startText = (seconds) => `${fixed(Math.floor(seconds * 1000 + 0.01) / 1000, 3)} s`;

export const multiples = (low, high, step) =>
  Array.from({ length: Math.floor(high / step) - Math.ceil(low / step) + 1 }, (_, k) => (Math.ceil(low / step) + k) * step);

/** Round values in a range, in at most `most` steps. A step is one of `preferred`, or else 1, 2 or 5 times a power of ten. */
export function ticks(low, high, most, preferred = []) {
  const least = (high - low) / most, decade = 10 ** Math.floor(Math.log10(least));
  return multiples(low, high, [...preferred, decade, 2 * decade, 5 * decade, 10 * decade].find((step) => step >= least));
}

/** All with as many decimals as the finest needs. */
export function tickLabels(ticks, unit = "") {
  const digits = Math.max(...ticks.map((tick) => tick.toFixed(9).replace(/0+$/, "").split(".")[1].length), 0);
  return ticks.map((tick) => fixed(tick, digits) + unit);
}

export const count = (number) => number.toLocaleString("en");
