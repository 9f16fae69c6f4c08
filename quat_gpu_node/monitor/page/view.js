// What is being looked at: which streams, which span of time, which moment, in which unit.

import { plotted } from "quantities";
import { Trace } from "trace";

export const MOST_STREAMS_SHOWN = 6;
const LIVE_SPAN = 20, SHORTEST_SPAN = 0.01, LONGEST_LIVE_SPAN = 640;
/** Seconds. Further from any sample, a moment in a gap has no value. */
const LONGEST_REACH = 0.1;

/** A stream's name has its node's only while there are several. */
const withoutNode = (name) => name.replace(/ \(\/.*\)$/, "");

export class View {
  scene = { source: "", device: "", streams: [], notes: [] };
  /** By the stream's id, and then by kind. A trace of `angles` also holds the stream's `events`. */
  traces = new Map();
  /** The name of the stream that the user chose, and of those laid over it. Ids do not survive a restart. */
  chosen = null;
  overlaid = new Set();
  connected = true;
  /** Live, the plots stand still. In a report, it is not playing. */
  paused;
  /** "deg" or "rad", and "light" or "dark", once the user has chosen. */
  unit = null;
  theme = null;
  bearing = false;
  /** The choice of quantities.js, or a plot that the catalog of findings names, once the user has chosen. */
  plots = null;
  /** What is drawn for that choice. */
  plotted = { name: "", quantities: [] };
  /** A sentence for the banner, until the next click. */
  notice = "";
  span = LIVE_SPAN;
  end = 0;
  /** The moment shown while paused, and in a report. */
  cursor = 0;
  /** The cursor no longer follows the pointer. */
  pinned = false;
  /** The live edge of the plots, which stays put while paused. */
  now = 0;
  onchange = () => {};
  #changed = true;
  /** Live, it is called once, when the next rows and events of the chosen stream have come. */
  afterUpdate = null;
  #colours = new Map();
  /** Live, the span to return to after a visit to an event. */
  #spanToResume = null;

  constructor(isReport) {
    this.isReport = this.paused = isReport;
  }

  /** Something has changed that a still picture must be redrawn for. */
  get changed() { return this.#changed; }
  set changed(value) { if ((this.#changed = value)) this.onchange(); }

  get isLive() { return !this.isReport && !this.paused; }
  get start() { return this.end - this.span; }
  /** Live, time counts back from the present, so that the grid stands still. */
  get zero() { return this.isReport ? 0 : this.now; }
  get degrees() { return this.unit ? this.unit !== "rad" : this.scene.degrees ?? true; }

  /** Live, none while the chosen one is missing: another sensor must not stand in for it. */
  get stream() {
    const { streams } = this.scene;
    return this.chosen ? this.#named(this.chosen) ?? (this.isReport ? streams[0] : undefined) : streams[0];
  }

  #named(wanted) {
    const { streams } = this.scene, exact = streams.find(({ name }) => name === wanted);
    const alike = exact ? [exact] : streams.filter(({ name }) => withoutNode(name) === wanted || name === withoutNode(wanted));
    return alike[0];
  }

  /** None unless it has rows. */
  traceOf(stream, kind = "angles") {
    const trace = this.traces.get(stream?.id)?.[kind];
    return trace?.length ? trace : undefined;
  }

  get trace() { return this.traceOf(this.stream); }

  updatePlotted() {
    this.plotted = plotted(this);
  }

  /** The chosen stream first. */
  get shown() {
    const chosen = this.stream, overlaid = new Set([...this.overlaid].map((name) => this.#named(name)));
    const others = this.scene.streams.filter((s) => s !== chosen && overlaid.has(s) && this.canOverlay(s));
    return chosen ? [chosen, ...others].slice(0, MOST_STREAMS_SHOWN) : [];
  }

  /** A difference is not drawn over absolute angles. */
  canOverlay({ angles }) {
    return angles.is_difference === this.stream?.angles.is_difference;
  }

  /** A number for the colour of each stream shown, by name. It keeps that, unless another has taken it meanwhile. */
  get colours() {
    const { shown } = this, before = this.#colours, colours = new Map();
    for (const { name } of shown) if (before.has(name)) colours.set(name, before.get(name));
    for (const stream of shown.filter(({ name }) => !before.has(name))) {
      const taken = [...colours.values()];
      let colour = this.scene.streams.indexOf(stream) % MOST_STREAMS_SHOWN;
      while (taken.includes(colour)) colour = (colour + 1) % MOST_STREAMS_SHOWN;
      colours.set(stream.name, colour);
    }
    return (this.#colours = colours);
  }

  /** The times that can be looked at. */
  get limits() {
    const traces = (this.isReport ? this.scene.streams : this.shown).map((stream) => this.traceOf(stream)).filter(Boolean);
    if (!traces.length) return [0, LIVE_SPAN];
    const start = Math.min(...traces.map((trace) => trace.start));
    const end = this.isReport ? Math.max(...traces.map((trace) => trace.end), start + SHORTEST_SPAN) : this.now;
    return [start, end];
  }

  /** A trace's row of the moment, or null. */
  #rowOf(trace, stream = this.stream) {
    if (!trace) return null;
    if (this.isLive) return stream.stale && stream !== this.stream ? null : trace.length - 1;
    return trace.rowNear(this.cursor, Math.min(this.span / 100, LONGEST_REACH));
  }

  /** The chosen stream's orientation at the moment, or null. */
  get sample() {
    const { trace } = this, row = this.#rowOf(trace);
    return row === null ? null : trace.sample(row);
  }

  /** A line's value at the moment, or NaN. */
  valueAt({ stream, trace, column }) {
    const row = this.#rowOf(trace, stream);
    return row === null ? NaN : trace.values[column][row];
  }

  /** The time of the plotted sample that is nearest to the cursor. In a gap, the cursor's own. */
  get moment() {
    const traces = this.plotted.quantities.map(({ lines }) => lines[0]?.trace).filter((trace) => this.#rowOf(trace) !== null);
    const times = traces.map((trace) => trace.time[this.#rowOf(trace)]);
    return times.sort((a, b) => Math.abs(a - this.cursor) - Math.abs(b - this.cursor))[0] ?? this.cursor;
  }

  showReport(scene) {
    this.scene = scene;
    for (const stream of scene.streams) {
      const packed = Object.entries({ angles: stream, ...stream.evidence });
      this.traces.set(stream.id, Object.fromEntries(packed.map(([kind, rows]) => [kind, Trace.of(kind, rows)])));
      this.traceOf(stream).events = stream.events;
    }
    this.overlaid = new Set(scene.streams.filter((stream) => stream.overlaid).slice(0, MOST_STREAMS_SHOWN).map(({ name }) => name));
    this.resetZoom();
    // The first stamp may lie a little before the recording's start.
    if (this.trace) this.cursor = Math.min(Math.max(this.trace.start, 0), this.trace.end);
  }

  choose(id) {
    const stream = this.scene.streams.find((s) => s.id === id);
    // Choosing among the streams that are drawn together leaves them all drawn.
    if (this.shown.indexOf(stream) > 0) this.overlaid.add(this.stream.name);
    this.chosen = stream.name;
    if (this.isReport && this.trace && !this.pinned) {
      this.moveCursor(Math.min(Math.max(this.cursor, this.trace.start), this.trace.end));
    }
  }

  /** Stop at a moment, and keep the cursor there. */
  pin(time) {
    const [first, last] = this.limits;
    this.paused = this.pinned = this.changed = true;
    this.moveCursor(Math.min(Math.max(time, first), last));
  }

  /** Stop, and show the surroundings of an event. */
  visit(start, end) {
    const around = Math.max(2 * (end - start), 1);
    this.#spanToResume ??= this.span;
    this.paused = true;
    this.frame(start - around, end + around);
  }

  /** Go this many samples of the first plot on, or back. */
  step(count) {
    const trace = this.plotted.quantities[0]?.lines[0]?.trace;
    if (trace) this.pin(trace.step(this.isLive ? trace.end : this.moment, count));
  }

  togglePause() {
    [this.paused, this.pinned] = [!this.paused, false];
    if (this.isLive) [this.span, this.#spanToResume] = [this.#spanToResume ?? this.span, null];
    if (!this.isReport) this.cursor = this.trace?.end ?? this.now;
    else if (this.cursor >= this.limits[1]) this.moveCursor(this.limits[0]);
  }

  /** Show this span of time, as far as there is one. */
  frame(start, end) {
    const [first, last] = this.limits, longest = this.isReport ? last - first : LONGEST_LIVE_SPAN;
    this.span = Math.min(Math.max(end - start, SHORTEST_SPAN), longest);
    this.end = Math.min(Math.max(start, first) + this.span, last);
    if (!this.pinned) this.cursor = Math.min(Math.max(this.cursor, this.start), this.end);
  }

  zoom(factor, around = this.cursor) {
    this.frame(around - (around - this.start) * factor, around + (this.end - around) * factor);
  }

  resetZoom() {
    this.frame(...(this.isReport ? this.limits : [this.now - LIVE_SPAN, this.now]));
  }

  /** The plots follow if it leaves them. */
  moveCursor(time) {
    const beyond = Math.max(time - this.end, 0) + Math.min(time - this.start, 0);
    if (beyond) this.frame(this.start + beyond, this.end + beyond);
    this.cursor = time;
  }

  /** Let some seconds pass. */
  advance(seconds) {
    if (this.isLive) this.end = this.now;
    else if (!this.paused) {
      this.moveCursor(Math.min(this.cursor + seconds, this.limits[1]));
      this.paused = this.cursor >= this.limits[1];
      this.changed = true;
    }
  }
}
