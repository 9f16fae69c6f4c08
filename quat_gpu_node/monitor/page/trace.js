// One kind of one stream's rows, as columns. The layouts and the marks are those of rows.py and evidence.py.

export const THROUGH_LOCK = 64, LOCKED = 1 | THROUGH_LOCK, NEAR = 2, UNUSABLE = 8 | 16, TILTED = 32;
export const GAP = 256, WRAPS = [512, 1024, 2048], AFTER_INVALID = 8192;
const DROPOUT = 4096;
/** The columns of a trace of `angles`, after the quaternion's four. */
export const RPY = 4, TILT = 7, INTERVAL = 8;
const COLUMNS = { angles: 9, vectors: 9, comparisons: 12, course: 2 };
const LIVE_ROWS = 2 ** 16;

export function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

const rowBytes = (kind) => 8 + 4 * COLUMNS[kind] + 2;

export class Trace {
  length = 0;
  /** The number of the next row to ask for. */
  next = 0;

  /** A live trace has spare room, so that it seldom has to move its rows up. */
  constructor(kind, capacity = LIVE_ROWS * 1.25) {
    this.kind = kind;
    this.time = new Float64Array(capacity);
    this.marks = new Uint16Array(capacity);
    this.values = Array.from({ length: COLUMNS[kind] }, () => new Float32Array(capacity));
    /** For each column, whether it has had a number. */
    this.known = this.values.map(() => false);
  }

  static of(kind, packed) {
    return new Trace(kind, Math.ceil((packed.rows.length * 0.75) / rowBytes(kind))).append(packed);
  }

  append({ rows, samples }) {
    const bytes = bytesOf(rows), size = rowBytes(this.kind), added = bytes.length / size;
    if (this.length + added > this.time.length) {
      const kept = LIVE_ROWS - added;
      for (const column of [this.time, this.marks, ...this.values]) column.copyWithin(0, this.length - kept);
      this.length = kept;
    }
    const data = new DataView(bytes.buffer), first = this.length;
    for (let at = 0; at < bytes.length; at += size, this.length++) {
      this.time[this.length] = data.getFloat64(at, true);
      for (let k = 0; k < this.values.length; k++) {
        const value = (this.values[k][this.length] = data.getFloat32(at + 8 + 4 * k, true));
        this.known[k] ||= !Number.isNaN(value);
      }
      this.marks[this.length] = data.getUint16(at + size - 2, true);
    }
    if (samples - added > this.next) this.marks[first] |= GAP;
    this.next = samples;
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

  /** The nearest row; null outside the stream or in a gap, unless one is `within` seconds. */
  rowNear(time, within) {
    const row = this.rowAt(time), after = Math.min(row + 1, this.length - 1);
    const nearer = this.time[after] - time < time - this.time[row] ? after : row;
    const joined = time >= this.start && after > row && !(this.marks[after] & GAP);
    return joined || Math.abs(this.time[nearer] - time) <= within ? nearer : null;
  }

  /** Of a trace of angles. */
  sample(row) {
    const values = this.values.map((column) => column[row]);
    return { quat: values.slice(0, RPY), rpy: values.slice(RPY, TILT), marks: this.marks[row] };
  }

  /**
   * A column between two times, as runs [time, low, high, breaks] of at most `step` seconds. `breaks` are those of
   * the given marks that keep a line from leading to the run.
   * A run keeps its extremes, so a one-sample spike shows however many samples share a pixel.
   */
  runs(column, breaks, from, to, step) {
    const { time, marks } = this, values = this.values[column], runs = [];
    const end = Math.min(this.rowAt(to) + 2, this.length);
    for (let row = this.rowAt(from), isApart = true; row < end; ) {
      const first = row, until = (Math.floor(time[row] / step) + 1) * step;
      let low = values[row], high = low;
      if (Number.isNaN(low)) {
        [row, isApart] = [row + 1, true];
        continue;
      }
      for (row++; row < end && time[row] < until && !(marks[row] & breaks); row++) {
        if (values[row] < low) low = values[row];
        else if (values[row] > high) high = values[row];
      }
      // At a pole, a break is a flip and no wrap.
      const isFlip = marks[first] & breaks && marks[first] & (LOCKED | NEAR);
      runs.push([time[first], low, high, (marks[first] & breaks) | (isApart || isFlip ? GAP : 0)]);
      isApart = false;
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

  /** The sample between two times that stands out most from the others: [its time, by how much], or null. */
  spike(column, from, to) {
    const first = Math.max(this.rowAt(from) - 1, 0), values = this.values[column].subarray(first, this.rowAt(to) + 3);
    const median = (numbers) => (numbers = numbers.filter(Number.isFinite).sort())[numbers.length >> 1];
    const usual = median(values), distances = values.map((value) => Math.abs(value - usual));
    let best = null, height = 6 * median(distances);
    distances.forEach((distance, place) => {
      const time = this.time[first + place];
      if (distance > height && time >= from && time <= to) [best, height] = [time, distance];
    });
    return best === null ? null : [best, height];
  }

  /** The time of the sample that many after, or before, a time. */
  step(time, count) {
    const row = this.rowAt(time), from = count < 0 ? row + (this.time[row] < time) : row - (this.time[row] > time);
    let to = Math.min(Math.max(from + count, 0), this.length - 1);
    while (to > 0 && count < 0 && this.time[to] === time) to--;
    return this.time[to];
  }

  /** The [start, end] times of the rows that have any of these marks. Spans within `step` are merged. */
  spans(mask, from, to, step) {
    const { time, marks } = this, spans = [], end = Math.min(this.rowAt(to) + 2, this.length);
    for (let row = this.rowAt(from), last; row < end; row++) {
      if (!(marks[row] & mask)) continue;
      const joined = row > 0 && marks[row - 1] & mask && (mask === UNUSABLE || !(marks[row] & GAP));
      if (last && (joined || time[row] - last[1] < step)) last[1] = time[row];
      else spans.push((last = [time[row], time[row]]));
    }
    return spans;
  }
}
