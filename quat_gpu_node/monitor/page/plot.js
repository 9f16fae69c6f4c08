// One angle against time. uPlot gives the axes, the cursor and the selection; the lines break where a trace says.

import { html } from "dom";
import { LOCKED, NEAR, TILTED, UNUSABLE } from "trace";
import { DEGREES, tickLabels } from "units";
import { MOST_STREAMS_SHOWN } from "view";

const SMALLEST_RANGE = 0.5 / DEGREES;
const DEGREE_STEPS = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 45, 90, 180, 360];
const PEN = [[0, 0], [-0.7, 0], [0, -0.7], [0.7, 0], [0, 0.7]];
const SLOTS = Array.from({ length: MOST_STREAMS_SHOWN }, (_, slot) => slot);

export class Plot {
  /** The streams drawn, each with its runs. The last is the chosen one, so that it lies on top. */
  #lines = [];
  #range = [-1, 1];
  #fixedSize = null;

  /** `ink(name)` gives a colour of the theme. */
  constructor(axis, view, ink) {
    Object.assign(this, { axis, view, ink, element: html("div", "plot") });
    const style = {
      stroke: () => ink("faint"),
      font: "11px system-ui, sans-serif",
      grid: { stroke: () => ink("grid"), width: 1 },
      ticks: { show: false },
    };
    const options = {
      width: 300,
      height: 100,
      padding: [8, 24, axis === 2 ? 0 : 8, 0],
      legend: { show: false },
      cursor: { x: false, y: false, points: { show: false }, drag: { setScale: false, dist: 6 } },
      scales: {
        x: { time: false, range: () => [view.start - this.#zero, view.end - this.#zero] },
        y: { range: () => this.#range },
      },
      axes: [
        { ...style, size: axis === 2 ? 24 : 0, space: 70, values: (_, ticks) => (axis === 2 ? tickLabels(ticks, " s") : []) },
        {
          ...style,
          size: 54,
          // A step can be 2.5 times the space, and a scale needs two figures.
          space: (_chart, _axis, _low, _high, height) => Math.min(height / 5.2, 24),
          incrs: () => [...(view.degrees ? DEGREE_STEPS : []), ...decades(view.degrees ? 3 : -3)],
          values: (_, ticks) => tickLabels(ticks, view.degrees ? "°" : ""),
        },
      ],
      series: [{}, ...SLOTS.map((slot) => this.#series(slot))],
      hooks: {
        drawAxes: [() => this.#shade()],
        draw: [() => this.#annotate()],
        setSelect: [(chart) => this.#zoomTo(chart.select)],
      },
    };
    this.chart = new uPlot(options, this.#corners(), this.element);
    new ResizeObserver(() => this.#resize()).observe(this.element);
  }

  /** Draw in this size, or with null in the element's own. */
  fix(size) {
    this.#fixedSize = size;
    this.#resize();
    this.draw();
  }

  #resize() {
    this.chart.setSize(this.#fixedSize ?? { width: this.element.clientWidth, height: this.element.clientHeight });
    this.view.changed = true;
  }

  timeAt(left) {
    return this.chart.posToVal(left, "x") + this.#zero;
  }

  draw() {
    const { view, axis } = this;
    this.step = view.span / this.chart.bbox.width;
    this.#lines = view.shown
      .map((stream) => ({ stream, trace: view.traces.get(stream.id) }))
      .filter(({ trace }) => trace?.length)
      .map((line) => ({ ...line, runs: line.trace.runs(axis, view.start, view.end, this.step) }))
      .reverse();
    let low = Infinity, high = -Infinity;
    for (const { runs } of this.#lines) {
      for (const run of runs) [low, high] = [Math.min(low, run[1]), Math.max(high, run[2])];
    }
    if (low > high) [low, high] = [-1, 1];
    const reach = Math.max(high - low, SMALLEST_RANGE) * 0.56, middle = (low + high) / 2;
    this.#range = [(middle - reach) * this.#unit, (middle + reach) * this.#unit];
    this.chart.setData(this.#corners());
  }

  /** Live, time counts back from the present, so that the grid stands still. */
  get #zero() { return this.view.isReport ? 0 : this.view.now; }
  get #unit() { return this.view.degrees ? DEGREES : 1; }

  /** Streams share no times, as uPlot's data would have to, so it is told only the corners. */
  #corners() {
    return [[this.view.start - this.#zero, this.view.end - this.#zero], ...SLOTS.map(() => this.#range)];
  }

  #x(time) {
    const { left, width } = this.chart.bbox;
    return left + ((time - this.view.start) / this.view.span) * width;
  }

  #y(radians) {
    const { top, height } = this.chart.bbox, range = this.#range;
    return top + ((range[1] - radians * this.#unit) / (range[1] - range[0])) * height;
  }

  #colour({ stream }) {
    const number = this.view.colours.get(stream.name);
    return this.ink(this.#lines.length > 1 ? `stream-${number}` : "xyz"[this.axis]);
  }

  #series(slot) {
    const colour = () => (this.#lines[slot] ? this.#colour(this.#lines[slot]) : "transparent");
    const paths = () => this.#paths(this.#lines[slot]);
    return { width: 1 / devicePixelRatio, stroke: colour, fill: colour, points: { show: false }, paths };
  }

  /** Lines a pixel wide, side by side. A wider stroke of a noisy signal takes many times as long to paint. */
  #paths(line) {
    const [single, stroke, fill] = [new Path2D(), new Path2D(), new Path2D()];
    const dotted = new Set(), dot = 3 * devicePixelRatio;
    for (const [time, low, high, starts] of line?.runs ?? []) {
      const x = this.#x(time), y = this.#y(low);
      if (starts) single.moveTo(x, y);
      else single.lineTo(x, y);
      if (high > low) single.lineTo(x, this.#y(high));
      // A sample between two breaks would not show at all. One dot does for all that fall on the same place.
      const place = starts && `${Math.round(x / 2)} ${Math.round(y / 2)}`;
      if (place && !dotted.has(place)) {
        dotted.add(place);
        fill.rect(x - dot / 2, y - dot / 2, dot, dot);
      }
    }
    const width = Math.round(devicePixelRatio) + (line?.stream === this.view.stream);
    for (const [e, f] of PEN.slice(0, Math.max(2 * width - 1, 1))) stroke.addPath(single, { e, f });
    return { stroke, fill };
  }

  #shade() {
    const { ctx, bbox } = this.chart, { stream, trace, start, end } = this.view, narrowest = 2 * devicePixelRatio;
    const band = (spans, colour, topCap, bottomCap, overhang = 0) => {
      for (const [from, to] of spans) {
        if (to < start || from > end) continue;
        const x = this.#x(Math.max(from, start)), width = Math.max(this.#x(Math.min(to, end)) - x, narrowest);
        ctx.fillStyle = this.ink(`${colour}-shade`);
        ctx.fillRect(x, bbox.top, width, bbox.height);
        // Caps tell the kinds apart without colour: none, along the top, along both edges, along the bottom.
        ctx.fillStyle = this.ink(colour);
        ctx.fillRect(x - overhang, bbox.top, width + 2 * overhang, topCap * devicePixelRatio);
        ctx.fillRect(x, bbox.top + bbox.height, width, -bottomCap * devicePixelRatio);
      }
    };
    if (!trace || !stream) return;
    const marked = (mask) => trace.spans(mask, start, end, this.step);
    ctx.save();
    band(trace.gaps(start, end), "gap", 1, 1);
    band(marked(UNUSABLE), "faint", 0, 0);
    band(marked(TILTED), "tilt", 0, 4);
    band(marked(NEAR), "warn", 2, 0);
    band(marked(LOCKED), "error", 5, 5);
    // Its cap is wider than the cursor, which would hide it.
    band(trace.jumps.map(([time]) => [time, time]), "jump", 8, 0, narrowest);
    ctx.restore();
  }

  /** The cursor, and each line's number where there are several. */
  #annotate() {
    const { ctx, bbox } = this.chart, { view } = this, size = 14 * devicePixelRatio;
    ctx.save();
    ctx.fillStyle = this.ink("text");
    const cursor = this.#x(view.cursor), inSight = cursor > bbox.left - 1 && cursor < bbox.left + bbox.width + 1;
    if (!view.isLive && inSight) ctx.fillRect(cursor, bbox.top, devicePixelRatio * (1 + view.pinned), bbox.height);
    Object.assign(ctx, { font: `bold ${size * 0.75}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
    this.#lines.forEach((line, place, { length }) => {
      // Spread along the lines, so that the numbers never cover each other, nor a cursor in the middle.
      const run = line.runs[Math.floor((line.runs.length * (length - place - 0.25)) / (length + 1))];
      if (length < 2 || !run || run[0] < view.start || run[0] > view.end) return;
      const x = this.#x(run[0]), y = this.#y(run[1]);
      ctx.fillStyle = this.ink("card");
      ctx.fillRect(x - size * 0.6, y - size * 0.6, size * 1.2, size * 1.2);
      ctx.fillStyle = this.#colour(line);
      ctx.fillRect(x - size / 2, y - size / 2, size, size);
      ctx.fillStyle = this.ink("card");
      ctx.fillText(view.scene.streams.indexOf(line.stream) + 1, x, y + 1);
    });
    ctx.restore();
  }

  #zoomTo({ left, width }) {
    if (!width) return;
    const [start, end] = [this.timeAt(left), this.timeAt(left + width)];
    if (this.view.isLive) this.view.togglePause();
    this.view.frame(start, end);
    this.view.changed = true;
    this.chart.setSelect({ left: 0, width: 0 }, false);
  }
}

/** 1, 2 and 5 times the powers of ten from this one up. */
function decades(power) {
  return Array.from({ length: 27 }, (_, step) => +`${[1, 2, 5][step % 3]}e${power + Math.floor(step / 3)}`);
}
