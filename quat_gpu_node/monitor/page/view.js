// What is being looked at: which streams, which span of time, which moment, in which unit.

import { Trace } from "trace";

export const MOST_STREAMS_SHOWN = 6;
const LIVE_SPAN = 20, SHORTEST_SPAN = 0.01, LONGEST_LIVE_SPAN = 640;

export class View {
  scene = { source: "", device: "", streams: [], notes: [] };
  traces = new Map();
  /** The id of the stream that the user chose, and the ids of those laid over it. */
  chosen = null;
  overlaid = new Set();
  connected = true;
  /** Live, the plots stand still. In a report, it is not playing. */
  paused;
  degrees = true;
  bearing = false;
  span = LIVE_SPAN;
  end = 0;
  /** The moment shown while paused, and in a report. */
  cursor = 0;
  /** The live edge of the plots, which stays put while paused. */
  now = 0;
  /** Something has changed that a still picture must be redrawn for. */
  changed = true;

  constructor(isReport) {
    this.isReport = this.paused = isReport;
  }

  get isLive() { return !this.isReport && !this.paused; }
  get start() { return this.end - this.span; }

  get stream() {
    return this.scene.streams.find(({ id }) => id === this.chosen) ?? this.scene.streams[0];
  }

  get trace() {
    const trace = this.traces.get(this.stream?.id);
    return trace?.length ? trace : undefined;
  }

  /** The chosen stream first. */
  get shown() {
    const chosen = this.stream, others = this.scene.streams.filter((s) => s !== chosen && this.overlaid.has(s.id));
    return chosen ? [chosen, ...others].slice(0, MOST_STREAMS_SHOWN) : [];
  }

  /** The times that can be looked at. */
  get limits() {
    const traces = this.shown.map(({ id }) => this.traces.get(id)).filter((trace) => trace?.length);
    if (!traces.length) return [0, LIVE_SPAN];
    const start = Math.min(...traces.map((trace) => trace.start));
    const end = this.isReport ? Math.max(...traces.map((trace) => trace.end), start + SHORTEST_SPAN) : this.now;
    return [start, end];
  }

  /** The sample that the instruments show, or null. */
  get sample() {
    const trace = this.trace;
    if (!trace) return null;
    return this.isLive ? trace.sample(trace.length - 1) : trace.sampleAt(this.cursor, this.span / 100);
  }

  showReport(scene) {
    Object.assign(this, { scene, degrees: scene.degrees });
    for (const stream of scene.streams) this.traces.set(stream.id, Trace.of(stream));
    this.overlaid = new Set(scene.streams.filter((stream) => stream.overlaid).map(({ id }) => id));
    this.resetZoom();
    // The first stamp may lie a little before the recording's start.
    this.cursor = Math.min(Math.max(this.trace.start, 0), this.trace.end);
  }

  choose(id) {
    this.chosen = id;
    if (this.isReport && this.trace) this.moveCursor(Math.min(Math.max(this.cursor, this.trace.start), this.trace.end));
  }

  togglePause() {
    this.paused = !this.paused;
    if (!this.isReport) this.cursor = this.trace?.end ?? this.now;
    else if (this.cursor >= this.limits[1]) this.moveCursor(this.limits[0]);
  }

  /** Show this span of time, as far as there is one. */
  frame(start, end) {
    const [first, last] = this.limits, longest = this.isReport ? last - first : LONGEST_LIVE_SPAN;
    this.span = Math.min(Math.max(end - start, SHORTEST_SPAN), longest);
    this.end = Math.min(Math.max(start, first) + this.span, last);
    this.cursor = Math.min(Math.max(this.cursor, this.start), this.end);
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
