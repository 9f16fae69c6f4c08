// What the plots can show. A quantity is one plot: a title, a hint, a unit, and lines that are columns of traces.

import { AFTER_INVALID, GAP, INTERVAL, RPY, TILT, WRAPS } from "trace";
import { unitsFor } from "units";

/** Until a stream has come. */
export const NO_ANGLES = { labels: ["roll", "pitch", "yaw"], senses: ["", "", ""], middle: 1, midway: 0, ned: false, has_heading: true };
const AXES = [..."xyz"];

/** By name: its label in the menu, and what gives its quantities. */
const CHOICES = {
  angles: ["Angles", (view) => [...AXES.map((_, axis) => angle(view, axis)), view.stream?.tilt_limit > 0 && tilt(view)]],
  sensors: ["Sensors", sensors],
  tilt: ["Tilt", (view) => [view.stream?.has_orientation && tilt(view)]],
  rates: ["Gyro vs. orientation", (view) => AXES.map((_, axis) => rate(view, axis))],
  gravity: ["Gravity vs. orientation", (view) => AXES.map((_, axis) => slope(view, axis))],
  course: ["Yaw vs. GPS course", (view) => [course(view)]],
  intervals: ["Intervals", (view) => [view.stream && intervals(view)]],
};

const quantitiesIn = (view, name) => (Object.hasOwn(CHOICES, name) ? CHOICES[name][1](view).filter(Boolean) : []);

/** The [name, label] of each choice for which the chosen stream has data. */
export const choices = (view) =>
  Object.entries(CHOICES).filter(([name]) => quantitiesIn(view, name).length).map(([name, [label]]) => [name, label]);

/** The name of what is plotted, and its quantities. A raw IMU has no angles, and nothing to compare its sensors with. */
export function plotted(view) {
  const wanted = view.plots ?? (view.stream?.has_orientation ? "angles" : "sensors");
  for (const name of [wanted, "sensors", "angles"]) {
    const quantities = quantitiesIn(view, name);
    if (quantities.length) return { name, quantities };
  }
}

/** One line for each stream shown. The chosen one is the first. */
function ofStreams(view, column, breaks, colour) {
  const { shown, colours } = view;
  return shown.map((stream) => ({
    stream,
    trace: view.traceOf(stream),
    column,
    breaks,
    label: stream.name,
    isBold: stream === shown[0],
    badge: `${view.scene.streams.indexOf(stream) + 1}`,
    colour: shown.length > 1 ? `stream-${colours.get(stream.name)}` : colour,
  }));
}

function angle(view, axis) {
  const { labels, senses, is_difference, compass } = view.stream?.angles ?? NO_ANGLES;
  return {
    title: is_difference ? `Δ ${labels[axis]}` : labels[axis],
    hint: senses[axis],
    accent: AXES[axis],
    unit: unitsFor(view.degrees).angle,
    lines: ofStreams(view, RPY + axis, GAP | AFTER_INVALID | WRAPS[axis], AXES[axis]),
    lowest: compass && axis === 2 ? 0 : -Math.PI,
  };
}

function tilt(view) {
  const unit = unitsFor(view.degrees).angle, limit = view.stream.tilt_limit;
  const hint = limit ? `dashed: the limit of ${+(limit * unit.factor).toFixed(3)}${unit.suffix}` : "of z, from the vertical";
  return { title: "tilt", hint, unit, limit, lines: ofStreams(view, TILT, GAP | AFTER_INVALID, "tilt") };
}

function intervals(view) {
  const lines = ofStreams(view, INTERVAL, 0, "gap");
  return { title: "interval", hint: "since the previous stamp", unit: unitsFor().interval, lines };
}

/** Columns [column, label, colour] of the chosen stream's evidence; null without data, or with one side of a comparison. */
function ofEvidence(view, kind, quantity, columns) {
  const { stream } = view, trace = view.traceOf(stream, kind);
  if (!trace || !columns.some(([column]) => trace.known[column])) return null;
  if (kind === "comparisons" && !columns.every(([column]) => trace.known[column])) return null;
  // Of two that should agree, the lower is bold, so that both show.
  const lines = columns.map(([column, label, colour], place) =>
    ({ stream, trace, column, breaks: GAP, label, colour, isBold: kind === "comparisons" && place === 1 }));
  return { ...quantity, lines };
}

function sensors(view) {
  const units = unitsFor(view.degrees);
  const vectors = [["gyro", units.rate], ["accelerometer", units.acceleration], ["magnetometer", units.field]]
    .map(([title, unit], place) => ofEvidence(view, "vectors", { title, unit }, AXES.map((name, axis) => [3 * place + axis, name, name])))
    .filter(Boolean);
  return [...vectors, vectors.length && view.stream.has_orientation && tilt(view)];
}

function comparison(view, column, sensor, { title, hint, unit }) {
  const isTurned = !["none", "heading"].includes(view.stream?.zero);
  const quantity = { title, unit, hint: isTurned ? "the zero may turn the two apart" : hint };
  return ofEvidence(view, "comparisons", quantity, [[column + 3, "orientation", "stream-0"], [column, sensor, "stream-1"]]);
}

const rate = (view, axis) =>
  comparison(view, axis, "gyro", { title: `rate about ${AXES[axis]}`, hint: "the two should agree", unit: unitsFor(view.degrees).rate });

const slope = (view, axis) =>
  comparison(view, 6 + axis, "gravity", {
    title: `slope of ${AXES[axis]}`,
    hint: "equal, unless it accelerates",
    unit: unitsFor(view.degrees).angle,
  });

const course = (view) =>
  ofEvidence(view, "course", { title: "heading", hint: "0 east, + turns left", unit: unitsFor(view.degrees).angle, dotted: true },
    [[0, "yaw", "stream-0"], [1, "GPS course", "stream-1"]]);
