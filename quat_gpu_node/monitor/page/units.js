// Numbers as people read them.

export const DEGREES = 180 / Math.PI;

export function fixed(value, digits) {
  const text = value.toFixed(digits);
  return Number.isNaN(value) ? "–" : +text === 0 ? text.replace("-", "") : text.replace("-", "−");
}

export const angle = (radians, degrees) =>
  Number.isNaN(radians) ? "–" : degrees ? `${fixed(radians * DEGREES, 2)}°` : `${fixed(radians, 3)} rad`;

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

/** All with as many decimals as the finest needs. */
export function tickLabels(ticks, unit = "") {
  const digits = Math.max(...ticks.map((tick) => tick.toFixed(9).replace(/0+$/, "").split(".")[1].length), 0);
  return ticks.map((tick) => fixed(tick, digits) + unit);
}

export const count = (number) => number.toLocaleString("en");
