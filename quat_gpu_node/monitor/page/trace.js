// One stream's rows, as columns. The layout and the marks are those of rows.py.

export const LOCKED = 1, NEAR = 2, UNUSABLE = 8 | 16, TILTED = 32;
const GAP = 256, DROPOUT = 4096;
const BREAKS = [GAP | 512, GAP | 1024, GAP | 2048];
const ROW_BYTES = 38;
const LIVE_ROWS = 2 ** 16;

export function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

export class Trace {
  length = 0;
  /** The number of the next row to ask for. */
  next = 0;
  /** The [time, radians] of each. */
  jumps = [];

  /** A live trace has spare room, so that it seldom has to move its rows up. */
  constructor(capacity = LIVE_ROWS * 1.25) {
    this.time = new Float64Array(capacity);
    this.marks = new Uint16Array(capacity);
    /** x, y, z, w, then the three angles. */
    this.values = Array.from({ length: 7 }, () => new Float32Array(capacity));
  }

  static of(stream) {
    return new Trace(Math.ceil((stream.rows.length * 0.75) / ROW_BYTES)).append(stream);
  }

  append({ rows, samples, jumps }) {
    const bytes = bytesOf(rows), added = bytes.length / ROW_BYTES;
    if (this.length + added > this.time.length) {
      const kept = LIVE_ROWS - added;
      for (const column of [this.time, this.marks, ...this.values]) column.copyWithin(0, this.length - kept);
      this.length = kept;
    }
    const data = new DataView(bytes.buffer), first = this.length;
    for (let at = 0; at < bytes.length; at += ROW_BYTES, this.length++) {
      this.time[this.length] = data.getFloat64(at, true);
      for (let k = 0; k < 7; k++) this.values[k][this.length] = data.getFloat32(at + 8 + 4 * k, true);
      this.marks[this.length] = data.getUint16(at + 36, true);
    }
    if (samples - added > this.next) this.marks[first] |= GAP;
    [this.next, this.jumps] = [samples, jumps];
    return this;
  }

  get start() { return this.time[0]; }
  get end() { return this.time[this.length - 1]; }

  /** The last row at or before a time, or else the first. */
  rowAt(time) {
    let low = 0, high = this.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.time[middle] <= time) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  sample(row) {
    const values = this.values.map((column) => column[row]);
    return { quat: values.slice(0, 4), rpy: values.slice(4), marks: this.marks[row] };
  }

  /** The sample that holds at a time; null outside the stream or in a gap, unless one is `within` seconds. */
  sampleAt(time, within) {
    const row = this.rowAt(time), after = Math.min(row + 1, this.length - 1);
    const nearer = this.time[after] - time < time - this.time[row] ? after : row;
    const joined = time >= this.start && after > row && !(this.marks[after] & GAP);
    return joined || Math.abs(this.time[nearer] - time) <= within ? this.sample(nearer) : null;
  }

  /**
   * An angle between two times, as runs [time, low, high, startsLine] of at most `step` seconds.
   * A run keeps its extremes, so a one-sample spike shows however many samples share a pixel.
   */
  runs(axis, from, to, step) {
    const { time, marks } = this, values = this.values[4 + axis], breaks = BREAKS[axis], runs = [];
    const end = Math.min(this.rowAt(to) + 2, this.length);
    for (let row = this.rowAt(from); row < end; ) {
      const first = row, until = (Math.floor(time[row] / step) + 1) * step;
      let low = values[row], high = low;
      for (row++; row < end && time[row] < until && !(marks[row] & breaks); row++) {
        if (values[row] < low) low = values[row];
        else if (values[row] > high) high = values[row];
      }
      if (!Number.isNaN(low)) runs.push([time[first], low, high, !runs.length || marks[first] & breaks]);
    }
    return runs;
  }

  /** The [start, end] times of the dropouts. */
  gaps(from, to) {
    const { time, marks } = this, gaps = [], end = Math.min(this.rowAt(to) + 2, this.length);
    for (let row = this.rowAt(from) + 1; row < end; row++) {
      if (marks[row] & DROPOUT) gaps.push([time[row - 1], time[row]]);
    }
    return gaps;
  }

  /** The row between two times in which an angle is farthest from a value. */
  farthest(axis, value, from, to) {
    const values = this.values[4 + axis], last = this.rowAt(to);
    let best = this.rowAt((from + to) / 2);
    for (let row = this.rowAt(from); row <= last; row++) {
      if (Math.abs(values[row] - value) > Math.abs(values[best] - value)) best = row;
    }
    return best;
  }

  /** The time of the sample that many after, or before, a time. */
  step(time, count) {
    const row = this.rowAt(time), from = count < 0 ? row + (this.time[row] < time) : row - (this.time[row] > time);
    let to = Math.min(Math.max(from + count, 0), this.length - 1);
    while (to > 0 && count < 0 && this.time[to] === time) to--;
    return this.time[to];
  }

  /** The [start, end] times of the rows that have any of these marks. Spans within `step` are merged. */
  spans(mask, from, to, step, acrossGaps = mask === UNUSABLE) {
    const { time, marks } = this, spans = [], end = Math.min(this.rowAt(to) + 2, this.length);
    for (let row = this.rowAt(from), last; row < end; row++) {
      if (!(marks[row] & mask)) continue;
      const joined = row > 0 && marks[row - 1] & mask && (acrossGaps || !(marks[row] & GAP));
      if (last && (joined || time[row] - last[1] < step)) last[1] = time[row];
      else spans.push((last = [time[row], time[row]]));
    }
    return spans;
  }
}
