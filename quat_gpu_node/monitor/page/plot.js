// One quantity against time. The lines break where a trace says.

import { Axes } from "axes";
import { html } from "dom";
import { Figure } from "figure";
import { saveButtons } from "picture";
import { LOCKED, NEAR, TILTED, UNUSABLE, WRAPS } from "trace";
import { tickLabels, ticks } from "units";

const DEGREE_STEPS = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 45, 90, 180, 360];
const PEN = [[0, 0], [-0.7, 0], [0, -0.7], [0.7, 0], [0, 0.7]];
const TURN = 2 * Math.PI, ANY_WRAP = WRAPS[0] | WRAPS[1] | WRAPS[2];
/** Pixels: how near to a spike the pointer must be, and how high a spike is at least. */
const SNAP = 6;
const COLUMNS_OF_A_PICTURE = 2000;

export class Plot {
  #quantity = { unit: { factor: 1, suffix: "" } };
  /** The quantity's lines that have rows, each with its runs. The first is now the last, so that it lies on top. */
  #lines = [];
  /** The lines go on across the angle at which they would wrap. */
  #isUnwrapped = false;
  #range = [-1, 1];
  #ownSize = { width: 300, height: 100 };
  #fixedSize = null;
  #figure = new Figure();
  #holder = html("div", "plot");
  element = html("div", "panel", this.#figure.element, this.#holder);

  constructor(view, theme) {
    const { ink } = theme;
    Object.assign(this, { view, ink });
    this.axes = new Axes(this.#holder, ink, (from, to) => this.#zoomTo(from, to));
    this.#holder.append(saveButtons(() => this.#asChart(), theme));
    new ResizeObserver(() => {
      if (this.element.isConnected) this.#ownSize = { width: this.#holder.clientWidth, height: this.#holder.clientHeight };
      view.changed = true;
    }).observe(this.#holder);
  }

  /** Draw in this size, or with null in the element's own. */
  fix(size) {
    this.#fixedSize = size;
    this.view.changed = true;
  }

  timeAt(left) {
    return this.view.start + (this.view.span * left * devicePixelRatio) / this.axes.box.width;
  }

  /** The time of the highest spike near this place, or else of the place itself. */
  snappedTimeAt(left) {
    const [from, to] = [left - SNAP, left + SNAP].map((x) => this.timeAt(x));
    const least = (SNAP * (this.#range[1] - this.#range[0])) / this.#unit.factor / this.#holder.clientHeight;
    const spikes = this.#lines.map(({ trace, column }) => trace.spike(column, from, to)).filter((spike) => spike?.[1] > least);
    return spikes.sort((a, b) => b[1] - a[1])[0]?.[0] ?? this.timeAt(left);
  }

  /** Only the lowest plot labels the time. */
  draw(quantity, isLowest) {
    const { view } = this, { unit, limit } = (this.#quantity = quantity);
    this.axes.layOut(this.#fixedSize ?? this.#ownSize, isLowest ? 24 : 8);
    this.#figure.draw(view, quantity);
    this.step = view.span / this.axes.box.width;
    this.#lines = this.#withRuns(this.step).reverse();
    let [low, high] = extremes(this.#lines);
    if (limit) [low, high] = [Math.min(low, limit), Math.max(high, limit)];
    if (low > high) [low, high] = [-50 * unit.least, 50 * unit.least];
    const reach = Math.max(high - low, unit.least) * 0.56, middle = (low + high) / 2;
    this.#range = [(middle - reach) * unit.factor, (middle + reach) * unit.factor];
    this.#drawGrid(isLowest);
    this.#shade();
    this.#drawLines();
    this.#annotate();
  }

  #withRuns(step) {
    const { start, end } = this.view;
    const lines = this.#quantity.lines
      .filter(({ trace }) => trace)
      .map((line) => ({ ...line, runs: line.trace.runs(line.column, line.breaks, start, end, step) }));
    const joined = unwrapped(lines);
    this.#isUnwrapped = Boolean(joined);
    return joined ?? lines;
  }

  #tickLabels(values) {
    const { factor, suffix } = this.#unit, lowest = this.#quantity.lowest * factor, turn = TURN * factor;
    const wrapped = (tick) => tick - turn * Math.floor((tick - lowest) / turn + 1e-9);
    const shown = this.#isUnwrapped ? values.map((tick) => +wrapped(tick).toFixed(3)) : values;
    return tickLabels(shown, suffix === "°" ? suffix : "");
  }

  /** What is in sight, for chart.js. */
  #asChart() {
    const { view } = this, { start, end, zero } = view, { title, limit, dotted, unit: { factor, suffix } } = this.#quantity;
    const step = view.span / COLUMNS_OF_A_PICTURE, series = [];
    for (const { label, colour, runs } of this.#withRuns(step)) {
      const points = runs.flatMap(([time, low, high, breaks]) =>
        [...(breaks ? [NaN, NaN] : []), time - zero, low * factor, time - zero, high * factor]);
      series.push({ label, colour, points, style: dotted ? "dots" : "line" });
    }
    if (limit) series.push({ label: "limit", colour: "error", style: "dashed", points: [start - zero, limit * factor, end - zero, limit * factor] });
    return {
      title: [title, view.stream?.name, view.isReport && view.scene.source].filter(Boolean).join(" · "),
      x_label: "time (s)",
      y_label: `${title} (${suffix.trim()})`,
      series,
      limits: [[start - zero, end - zero], this.#range],
      bands: this.#bands(step).flatMap(([spans, colour]) => spans.map(([from, to]) => [from - zero, to - zero, `${colour}-shade`])),
    };
  }

  get #unit() { return this.#quantity.unit; }

  #x(time) {
    const { left, width } = this.axes.box;
    return left + ((time - this.view.start) / this.view.span) * width;
  }

  #y(value) {
    const { top, height } = this.axes.box, range = this.#range;
    return top + ((range[1] - value * this.#unit.factor) / (range[1] - range[0])) * height;
  }

  #colour({ stream, colour }) {
    return this.ink(stream.stale && stream === this.view.stream && this.view.isLive ? "faint" : colour);
  }

  #drawGrid(labelsTime) {
    const { start, end, zero } = this.view, { factor, suffix } = this.#unit;
    const [width, height] = [this.axes.box.width, this.axes.box.height].map((pixels) => pixels / devicePixelRatio);
    const times = ticks(start - zero, end - zero, width / 70), timeLabels = tickLabels(times, " s");
    // A step can be 2.5 times the space, and a scale needs two figures.
    const values = ticks(...this.#range, Math.max(height / 24, 5.2), suffix === "°" ? DEGREE_STEPS : []), labels = this.#tickLabels(values);
    this.axes.drawGrid(
      times.map((time, at) => [this.#x(time + zero), labelsTime ? timeLabels[at] : ""]),
      values.map((value, at) => [this.#y(value / factor), labels[at]]),
    );
  }

  #drawLines() {
    const { ctx, box } = this.axes, inside = new Path2D();
    inside.rect(box.left - 1, box.top - 1, box.width + 2, box.height + 2);
    ctx.save();
    ctx.clip(inside);
    // The middle of a pixel, so that a level line is sharp.
    ctx.translate(0.5, 0.5);
    for (const line of this.#lines) {
      const { stroke, fill } = this.#paths(line), colour = this.#colour(line);
      Object.assign(ctx, { strokeStyle: colour, fillStyle: colour, lineJoin: "round" });
      ctx.fill(fill);
      ctx.stroke(stroke);
    }
    ctx.restore();
  }

  /** Lines a pixel wide, side by side. A wider stroke of a noisy signal takes many times as long to paint. */
  #paths(line) {
    const [single, stroke, fill] = [new Path2D(), new Path2D(), new Path2D()];
    const dotted = new Set(), dot = 3 * devicePixelRatio;
    for (const [time, low, high, breaks] of line.runs) {
      const x = this.#x(time), y = this.#y(low), starts = breaks || this.#quantity.dotted;
      if (starts) single.moveTo(x, y);
      else single.lineTo(x, y);
      if (high > low && !this.#quantity.dotted) single.lineTo(x, this.#y(high));
      // A sample between two breaks would not show at all. One dot does for all that fall on the same place.
      const place = starts && `${Math.round(x / 2)} ${Math.round(y / 2)}`;
      if (place && !dotted.has(place)) {
        dotted.add(place);
        fill.rect(x - dot / 2, y - dot / 2, dot, dot);
      }
    }
    const width = Math.round(devicePixelRatio) + Boolean(line.isBold);
    for (const [e, f] of PEN.slice(0, Math.max(2 * width - 1, 1))) stroke.addPath(single, { e, f });
    return { stroke, fill };
  }

  /** The chosen stream's events in sight: [spans, colour, top cap, bottom cap, overhang]. Caps tell the kinds apart without colour. */
  #bands(step) {
    const { stream, trace, start, end } = this.view;
    if (!trace) return [];
    const marked = (mask) => trace.spans(mask, start, end, step);
    const jumps = trace.events?.filter(({ kind }) => kind === "jumps").map(({ at }) => [at, at]) ?? [];
    return [
      [trace.gaps(start, end), "gap", 1, 1],
      [stream.has_orientation || this.#quantity.lines[0]?.trace === trace ? marked(UNUSABLE) : [], "faint", 0, 0],
      [marked(TILTED), "tilt", 0, 4],
      [marked(NEAR), "warn", 2, 0],
      [marked(LOCKED), "error", 5, 5],
      // Its cap is wider than the cursor, which would hide it.
      [jumps, "jump", 8, 0, 2 * devicePixelRatio],
    ];
  }

  #shade() {
    const { ctx, box } = this.axes, { start, end } = this.view, narrowest = 2 * devicePixelRatio;
    ctx.save();
    for (const [spans, colour, topCap, bottomCap, overhang = 0] of this.#lines.length ? this.#bands(this.step) : []) {
      for (const [from, to] of spans.filter(([from, to]) => to >= start && from <= end)) {
        const x = this.#x(Math.max(from, start)), width = Math.max(this.#x(Math.min(to, end)) - x, narrowest);
        ctx.fillStyle = this.ink(`${colour}-shade`);
        ctx.fillRect(x, box.top, width, box.height);
        ctx.fillStyle = this.ink(colour);
        ctx.fillRect(x - overhang, box.top, width + 2 * overhang, topCap * devicePixelRatio);
        ctx.fillRect(x, box.top + box.height, width, -bottomCap * devicePixelRatio);
      }
    }
    ctx.restore();
  }

  /** The limit, the cursor, and each stream's number where there are several. */
  #annotate() {
    const { ctx, box } = this.axes, { view } = this, { limit } = this.#quantity, size = 14 * devicePixelRatio;
    ctx.save();
    ctx.fillStyle = this.ink("error");
    for (let x = 0; limit && x < box.width - size / 2; x += size) ctx.fillRect(box.left + x, Math.round(this.#y(limit)), size / 2, devicePixelRatio);
    ctx.fillStyle = this.ink("text");
    const cursor = this.#x(view.moment), inSight = cursor > box.left - 1 && cursor < box.left + box.width + 1;
    if (!view.isLive && inSight) ctx.fillRect(cursor, box.top, devicePixelRatio * (1 + view.pinned), box.height);
    Object.assign(ctx, { font: `bold ${size * 0.75}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
    this.#lines.forEach((line, place, { length }) => {
      // Spread along the lines, so that the numbers never cover each other, nor a cursor in the middle.
      const run = line.runs[Math.floor((line.runs.length * (length - place - 0.25)) / (length + 1))];
      if (length < 2 || !line.badge || !run || run[0] < view.start || run[0] > view.end) return;
      const x = this.#x(run[0]), y = this.#y(run[1]);
      ctx.fillStyle = this.ink("card");
      ctx.fillRect(x - size * 0.6, y - size * 0.6, size * 1.2, size * 1.2);
      ctx.fillStyle = this.#colour(line);
      ctx.fillRect(x - size / 2, y - size / 2, size, size);
      ctx.fillStyle = this.ink("card");
      ctx.fillText(line.badge, x, y + 1);
    });
    ctx.restore();
  }

  #zoomTo(from, to) {
    const [start, end] = [this.timeAt(from), this.timeAt(to)];
    if (this.view.isLive) this.view.togglePause();
    this.view.frame(start, end);
    this.view.changed = true;
  }
}

function extremes(lines) {
  let low = Infinity, high = -Infinity;
  for (const { runs } of lines) {
    for (const run of runs) {
      if (run[1] < low) low = run[1];
      if (run[2] > high) high = run[2];
    }
  }
  return [low, high];
}

/** The lines joined across their wraps, if they wrap and yet stay within half a turn; else null. */
function unwrapped(lines) {
  const wraps = lines.find(({ runs }) => runs.some((run) => run[3] & ANY_WRAP));
  if (!wraps) return null;
  const centre = wraps.runs[0][1], nearCentre = (value) => value - TURN * Math.round((value - centre) / TURN);
  const joined = [];
  for (const line of lines) {
    const runs = [];
    for (const [time, low, high, breaks] of line.runs) {
      const shift = nearCentre(low) - low;
      if (Math.abs(low + shift - centre) > Math.PI * 0.9) return null;
      runs.push([time, low + shift, high + shift, breaks & ~ANY_WRAP]);
    }
    joined.push({ ...line, runs });
  }
  const [low, high] = extremes(joined);
  return high - low < Math.PI ? joined : null;
}
