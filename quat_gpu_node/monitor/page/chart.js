// A chart as SVG, with its title, axes and legend: for a result, and for any plot that is saved as a picture.
// It has the fields of `Chart` in result.py. A series' `points` are x, y, x, y, ...

import { svg } from "dom";
import { multiples, tickLabels, ticks } from "units";

const FONT = 12, LETTER = 6.8, LINE = 18, LEFT = 66, RIGHT = 18, BOTTOM = 42;
const PIXELS_A_TICK = [80, 45];

/** `ink(name)` gives a colour of the theme. Each of `bands` is a [from, to, colour] to shade. */
export function chartPicture({ title, x_label, y_label, series, scale, limits, bands = [] }, width, height, ink) {
  const picture = svg(document.createDocumentFragment(), "svg", {
    viewBox: `0 0 ${width} ${height}`, width, height, role: "img", "aria-label": title,
    "font-family": "system-ui, sans-serif", "font-size": FONT, "dominant-baseline": "central",
  });
  const write = (text, x, y, more) => svg(picture, "text", { x, y, fill: ink("text"), "text-anchor": "middle", ...more }, text);
  const pens = series.map(({ style, colour }, index) => ({
    fill: "none", stroke: ink(colour ?? `stream-${index % 6}`), "stroke-linecap": "round", "stroke-linejoin": "round",
    ...{ line: { "stroke-width": 1.3 }, dashed: { "stroke-width": 1.3, "stroke-dasharray": "5 4" }, dots: { "stroke-width": 3 } }[style],
  }));
  svg(picture, "rect", { width, height, fill: ink("card") });
  write(title, 8, 12, { "text-anchor": "start", "font-weight": 700, "font-size": FONT + 2 });
  let [x, y] = [8, 14 + LINE];
  series.forEach(({ label, style }, index) => {
    const room = 36 + label.length * LETTER;
    if (x > 8 && x + room > width) [x, y] = [8, y + LINE];
    svg(picture, "path", { ...pens[index], d: style === "dots" ? `M${x + 9},${y}h0` : `M${x},${y}h18` });
    write(label, x + 22, y, { "text-anchor": "start" });
    x += room;
  });

  const top = y + LINE, sizes = [width - LEFT - RIGHT, height - top - BOTTOM], isLog = scale === "log";
  const points = series.map(({ points }) => (isLog ? points.map(Math.log10) : points));
  let ranges = [0, 1].map((axis) => limits?.[axis] ?? rangeOf(points, axis));
  if (scale === "equal") ranges = equalised(ranges, sizes);
  const part = (axis, value) => (value - ranges[axis][0]) / (ranges[axis][1] - ranges[axis][0]);
  const across = (value) => part(0, value) * sizes[0], down = (value) => (1 - part(1, value)) * sizes[1];
  // An inner svg element cuts off what lies outside it.
  const area = svg(picture, "svg", { x: LEFT, y: top, width: sizes[0], height: sizes[1] });
  for (const [from, to, colour] of bands) {
    svg(area, "rect", { x: across(from), width: Math.max(across(to) - across(from), 1.5), height: sizes[1], fill: ink(colour) });
  }
  ranges.forEach((range, axis) => {
    for (const [value, label] of (isLog ? logTicks : linearTicks)(...range, sizes[axis] / PIXELS_A_TICK[axis])) {
      svg(area, "path", { stroke: ink("grid"), d: axis ? `M0,${down(value)}H${sizes[0]}` : `M${across(value)},0V${sizes[1]}` });
      if (axis) write(label, LEFT - 6, top + down(value), { "text-anchor": "end" });
      else write(label, LEFT + across(value), top + sizes[1] + 12);
    }
  });
  points.forEach((xy, index) => svg(area, "path", { ...pens[index], d: path(xy, across, down, series[index].style === "dots") }));
  svg(area, "rect", { width: sizes[0], height: sizes[1], fill: "none", stroke: ink("faint") });
  write(x_label, LEFT + sizes[0] / 2, height - 12);
  write(y_label, 0, 0, { transform: `translate(10 ${top + sizes[1] / 2}) rotate(-90)` });
  return picture;
}

function path(xy, across, down, dotted) {
  let text = "", joined = false;
  for (let at = 0; at < xy.length; at += 2) {
    const isPoint = Number.isFinite(xy[at] + xy[at + 1]), place = `${across(xy[at]).toFixed(1)},${down(xy[at + 1]).toFixed(1)}`;
    if (isPoint) text += joined ? `L${place}` : `M${place}h0`;
    joined = isPoint && !dotted;
  }
  return text;
}

function rangeOf(points, axis) {
  let low = Infinity, high = -Infinity;
  for (const xy of points) {
    for (let at = 0; at < xy.length; at += 2) {
      if (Number.isFinite(xy[at] + xy[at + 1])) [low, high] = [Math.min(low, xy[at + axis]), Math.max(high, xy[at + axis])];
    }
  }
  const margin = (high - low) / 25 || 1;
  return low > high ? [0, 1] : [low - margin, high + margin];
}

/** The ranges, widened so that a unit is as long on both axes. */
function equalised(ranges, sizes) {
  const perPixel = Math.max(...ranges.map(([low, high], axis) => (high - low) / sizes[axis]));
  return ranges.map(([low, high], axis) => [-1, 1].map((side) => (low + high + side * perPixel * sizes[axis]) / 2));
}

/** At most about `most` of [value, label]. */
function linearTicks(low, high, most) {
  const values = ticks(low, high, Math.max(most, 3));
  return tickLabels(values).map((label, index) => [values[index], label]);
}

/** The same for logarithms. Where there is room, 2 and 5 times a power of ten are labelled too. */
function logTicks(low, high, most) {
  const labelled = most > 3 * (high - low) ? [1, 2, 5] : [1];
  return multiples(low - 1, high, 1)
    .flatMap((power) => [1, 2, 3, 4, 5, 6, 7, 8, 9].map((digit) => {
      const value = +`${digit}e${power}`;
      return [Math.log10(value), labelled.includes(digit) ? `${Math.abs(power) > 3 ? value.toExponential() : value}` : ""];
    }))
    .filter(([value]) => value >= low && value <= high);
}
