// The artificial horizon, as seen looking along the body's x. Its scale has the sign of the stream's pitch.

import { set, setText, svg } from "dom";
import { DEGREES, fixed } from "units";

const PIXELS_A_DEGREE = 2.2, LEVEL_DEGREES = 0.5, NUMBERS_X = 42;
/** A sliver of both sky and ground always shows, so that it is plain which way is level. */
const FARTHEST = 80;

export class Horizon {
  constructor(element, caption) {
    this.caption = caption;
    this.numbers = new Map();
    svg(svg(element, "clipPath", { id: "glass" }), "circle", { r: 96 });
    const glass = svg(element, "g", { "clip-path": "url(#glass)" });
    [this.world, this.ladder] = [svg(glass, "g"), svg(glass, "g")];
    svg(this.world, "rect", { class: "sky", x: -100, y: -200, width: 200, height: 200 });
    svg(this.world, "rect", { class: "ground", x: -100, y: 0, width: 200, height: 200 });
    svg(this.ladder, "path", { class: "rung", d: "M-100,0H100" });
    for (let pitch = -90; pitch <= 90; pitch += 10) {
      const y = pitch * PIXELS_A_DEGREE, named = pitch && pitch % 20 === 0;
      svg(this.ladder, "path", { class: "rung", d: `M${named ? -22 : -11},${y}H${named ? 22 : 11}` });
      if (named) this.numbers.set(svg(this.ladder, "text", { x: NUMBERS_X, y }), pitch);
    }
    for (const bank of [-60, -30, -20, -10, 0, 10, 20, 30, 60]) {
      svg(element, "path", { class: "rung", d: `M0,-96v${bank % 30 ? 6 : 10}`, transform: `rotate(${bank})` });
    }
    this.pointer = svg(element, "path", { class: "wings", d: "M0,-85l6,11h-12z" });
    svg(element, "path", { class: "wings", d: "M-66,-3H-24L-20,9H-25L-28,3H-66ZM66,-3H24L20,9H25L28,3H66ZM-3,-3h6v6h-6z" });
    svg(element, "circle", { class: "bezel", r: 96 });
  }

  draw(rpy, ned) {
    for (const [number, down] of this.numbers) {
      const pitch = ned ? -down : down;
      setText(number, `${pitch > 0 ? "+" : ""}${fixed(pitch, 0)}°`);
    }
    for (const part of [this.world, this.ladder, this.pointer]) set(part, { display: rpy ? "inline" : "none" });
    if (!rpy) return setText(this.caption, "");
    const [roll, pitch] = [Math.atan2(Math.sin(rpy[0]), Math.cos(rpy[0])) * DEGREES, rpy[1] * DEGREES];
    // A lowered right side raises the horizon's right end, and a lowered nose raises all of it.
    const raised = (pixels) => ({ transform: `rotate(${-roll}) translate(0 ${-pixels})` });
    set(this.ladder, raised(pitch * PIXELS_A_DEGREE));
    set(this.world, raised(Math.min(Math.max(pitch * PIXELS_A_DEGREE, -FARTHEST), FARTHEST)));
    for (const [number, down] of this.numbers) {
      // A number that the wings or the rim would cut is left out.
      const y = (down - pitch) * PIXELS_A_DEGREE, turn = roll / DEGREES;
      const [across, below] = [NUMBERS_X * Math.cos(turn) + y * Math.sin(turn), y * Math.cos(turn) - NUMBERS_X * Math.sin(turn)];
      const clear = Math.abs(below) > 13 + 8 * Math.abs(Math.sin(turn)) && Math.hypot(across, below) < FARTHEST;
      set(number, { display: clear ? "inline" : "none" });
    }
    set(this.pointer, { transform: `rotate(${-roll})` });
    const words = (value, positive, negative, level) =>
      Math.abs(value) < LEVEL_DEGREES ? level : value > 0 ? positive : negative;
    const side = Math.abs(roll) > 135 ? "upside down" : words(roll, "right side down", "left side down", "sides level");
    setText(this.caption, `${words(pitch, "nose down", "nose up", "nose level")}\n${side}`);
  }
}
