// A plot's canvas: its size, its grid and tick labels, and selecting a part of it by dragging.

import { html } from "dom";

/** CSS pixels around the plotted area. The buttons that save it are on the right. */
const LEFT = 54, RIGHT = 46, TOP = 8, LABEL_GAP = 5;
/** CSS pixels. A shorter move of the pointer is a click. */
export const SHORTEST_DRAG = 6;

export class Axes {
  #canvas = html("canvas");
  #selection = html("div", "selection");
  /** The element that lies over the plotted area. */
  area = html("div", "plot-area", this.#selection);
  ctx = this.#canvas.getContext("2d");
  /** The plotted area, in the canvas's pixels. */
  box = { left: 0, top: 0, width: 1, height: 1 };
  #laidOut = "";

  /** `onSelect(from, to)` gets CSS pixels from the left of the area. */
  constructor(holder, ink, onSelect) {
    this.ink = ink;
    holder.append(this.#canvas, this.area);
    this.#bindSelection(onSelect);
  }

  /** Take this size, and leave `bottom` free for labels. All are CSS pixels. */
  layOut({ width, height }, bottom) {
    const ratio = devicePixelRatio, key = `${[width, height, bottom, ratio]}`;
    if (key === this.#laidOut) return;
    this.#laidOut = key;
    const area = { left: LEFT, top: TOP, width: Math.max(width - LEFT - RIGHT, 1), height: Math.max(height - TOP - bottom, 1) };
    for (const [name, pixels] of Object.entries(area)) {
      this.area.style[name] = `${pixels}px`;
      this.box[name] = Math.round(pixels * ratio);
    }
    for (const [name, pixels] of Object.entries({ width, height })) {
      this.#canvas.style[name] = `${pixels}px`;
      this.#canvas[name] = Math.round(pixels * ratio);
    }
  }

  /** Clear the canvas, and draw the grid. Each tick is [place in the canvas's pixels, label]. */
  drawGrid(across, down) {
    const { ctx, box } = this, line = Math.round(devicePixelRatio) || 1, gap = LABEL_GAP * devicePixelRatio;
    ctx.clearRect(0, 0, this.#canvas.width, this.#canvas.height);
    ctx.fillStyle = this.ink("grid");
    for (const [x] of across) ctx.fillRect(Math.round(x), box.top, line, box.height);
    for (const [y] of down) ctx.fillRect(box.left, Math.round(y), box.width, line);
    Object.assign(ctx, { fillStyle: this.ink("faint"), font: `${11 * devicePixelRatio}px system-ui, sans-serif` });
    Object.assign(ctx, { textAlign: "center", textBaseline: "top" });
    for (const [x, label] of across) ctx.fillText(label, Math.round(x), box.top + box.height + gap);
    Object.assign(ctx, { textAlign: "right", textBaseline: "middle" });
    for (const [y, label] of down) ctx.fillText(label, box.left - gap, Math.round(y));
  }

  #bindSelection(onSelect) {
    const { area } = this, place = ({ clientX }) => Math.min(Math.max(clientX - area.getBoundingClientRect().left, 0), area.clientWidth);
    let start = null;
    const dragged = (event) => {
      const ends = start === null ? [] : [start, place(event)].sort((a, b) => a - b);
      return ends[1] - ends[0] >= SHORTEST_DRAG ? ends : null;
    };
    const show = ([from, to]) => Object.assign(this.#selection.style, { left: `${from}px`, width: `${to - from}px` });
    const end = () => {
      start = null;
      show([0, 0]);
    };
    area.addEventListener("pointerdown", (event) => {
      // A finger drags the cursor instead.
      if (event.button || event.pointerType === "touch") return;
      start = place(event);
      area.setPointerCapture(event.pointerId);
    });
    area.addEventListener("pointermove", (event) => start === null || show(dragged(event) ?? [0, 0]));
    area.addEventListener("pointerup", (event) => {
      const ends = dragged(event);
      end();
      if (ends) onSelect(...ends);
    });
    area.addEventListener("pointercancel", end);
  }
}
