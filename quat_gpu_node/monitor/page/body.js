// The 3D body. It is turned by the quaternion itself, so it passes smoothly through the poles.

import { set, setText, svg } from "dom";

// A dart in the body's frame: x forward, y left, z up.
const NOSE = [1, 0, 0], TAIL = [-0.45, 0, 0], LEFT = [-0.65, 0.72, 0], RIGHT = [-0.65, -0.72, 0];
const BACK = [-0.3, 0, 0.14], BELLY = [-0.3, 0, -0.1], FIN = [-0.66, 0, 0.48], SPINE = [0.05, 0, 0.102];
const FACES = [
  ["top", NOSE, LEFT, BACK], ["top", NOSE, BACK, RIGHT], ["top", TAIL, BACK, LEFT], ["top", TAIL, RIGHT, BACK],
  ["under", NOSE, BELLY, LEFT], ["under", NOSE, RIGHT, BELLY],
  ["under", TAIL, LEFT, BELLY], ["under", TAIL, BELLY, RIGHT],
  ["fin", SPINE, BACK, FIN],
];
const AXES = [["x", NOSE, [1.35, 0, 0]], ["y", [0, 0.43, 0], [0, 1.15, 0]], ["z", [0, 0, 0.11], [0, 0, 1]]];
const FRD_AXES = [AXES[0], ["y", [0, -0.43, 0], [0, -1.15, 0]], ["z", [0, 0, -0.08], [0, 0, -0.9]]];
const ORBITS = { ArrowLeft: [-0.2, 0], ArrowRight: [0.2, 0], ArrowUp: [0, -0.1], ArrowDown: [0, 0.1] };
const FLOOR = -0.75, RADIUS = 1.45, EYE_DISTANCE = 7, PIXELS = 76, LIGHT = [-0.3, 0.4, 0.87];

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const plus = (a, b, times = 1) => a.map((value, k) => value + times * b[k]);
const unit = (a) => a.map((value) => value / Math.hypot(...a));

function rotated(quat, vector) {
  const turn = cross(quat, vector);
  return plus(plus(vector, turn, 2 * quat[3]), cross(quat, turn), 2);
}

export class Body {
  // From behind and above a body that faces east, so that its left is the viewer's left.
  #azimuth = Math.PI + 0.45;
  #elevation = 0.42;
  #quat = null;
  #ned = false;
  #relative = false;

  constructor(element) {
    this.floor = svg(element, "g", { class: "floor" });
    this.shadow = svg(element, "polygon", { class: "shadow" });
    this.solid = svg(element, "g");
    this.compass = svg(element, "g", { class: "compass" });
    this.faces = FACES.map(([kind]) => svg(this.solid, "polygon", { class: `face ${kind}` }));
    this.axes = AXES.map(([name]) => svg(this.solid, "path", { class: `axis ${name}` }));
    this.names = AXES.map(([name]) => svg(this.solid, "text", { class: `axis-name ${name}` }, name));
    this.hint = svg(element, "text", { class: "hint", x: -156, y: -126 });
    svg(element, "text", { class: "hint end", x: 156, y: -126 }, "drag to look around");
    element.onpointerdown = (event) => element.setPointerCapture(event.pointerId);
    element.onpointermove = (event) => event.buttons && this.#orbit(event.movementX / 100, event.movementY / 100);
    element.onkeydown = (event) => {
      if (!ORBITS[event.key]) return;
      event.preventDefault();
      event.stopPropagation();
      this.#orbit(...ORBITS[event.key]);
    };
    this.#orbit(0, 0);
  }

  /** `quat` is in ENU/FLU. With `ned`, the axes are drawn and named as NED/FRD has them. */
  draw(quat, ned, relative) {
    [this.#quat, this.#ned, this.#relative] = [quat, ned, relative];
    setText(this.hint, ned ? "x forward · y right · z down" : "x forward · y left · z up");
    const [east, north] = ned ? "yx" : "xy";
    const names = relative ? [`world ${east}`, `world ${north}`, "", ""] : [`E (${east})`, `N (${north})`, "W", "S"];
    names.forEach((name, k) => setText(this.points[k], name));
    for (const part of [this.solid, this.shadow]) set(part, { display: quat ? "inline" : "none" });
    if (!quat) return;
    const turned = (points) => points.map((point) => rotated(quat, point)), layers = [];
    set(this.shadow, { points: this.#outline(turned([NOSE, LEFT, TAIL, RIGHT]).map(([x, y]) => [x, y, FLOOR])) });
    FACES.forEach(([kind, ...corners], index) => {
      const [a, b, c] = turned(corners), normal = unit(cross(plus(b, a, -1), plus(c, a, -1)));
      const facing = dot(normal, plus(a.map((value) => -value), this.eye, EYE_DISTANCE));
      const face = set(this.faces[index], {
        points: this.#outline([a, b, c]),
        display: facing > 0 || kind === "fin" ? "inline" : "none",
      });
      face.style.setProperty("--lit", `${Math.round(72 + 28 * Math.sign(facing) * dot(normal, LIGHT))}%`);
      // The hull hides none of its own visible faces. The fin is before it when seen from above.
      layers.push([kind === "fin" ? dot(rotated(quat, [0, 0, 0.001]), this.eye) : 0, face]);
    });
    (ned ? FRD_AXES : AXES).forEach(([, ...ends], index) => {
      const [from, to] = turned(ends), [x, y] = this.#project(to.map((value) => value * 1.13));
      set(this.axes[index], { d: arrow(this.#project(from), this.#project(to)) });
      layers.push([dot(to, this.eye), this.axes[index]], [Infinity, set(this.names[index], { x, y })]);
    });
    // A label of the floor gives way to the name of an axis.
    const place = (text) => [+text.getAttribute("x"), +text.getAttribute("y")], tips = this.names.map(place);
    for (const point of this.points) {
      const [x, y] = place(point), reach = 6 + 3 * point.textContent.length;
      point.classList.toggle("covered", tips.some(([a, b]) => Math.abs(a - x) < reach && Math.abs(b - y) < 13));
    }
    const order = layers.sort(([a], [b]) => a - b || 0).map(([, element]) => element);
    if (order.some((element, index) => this.solid.children[index] !== element)) this.solid.append(...order);
  }

  #orbit(across, down) {
    const azimuth = (this.#azimuth -= across);
    const elevation = (this.#elevation = Math.min(Math.max(this.#elevation + down, 0.05), 1.5));
    this.right = [-Math.sin(azimuth), Math.cos(azimuth), 0];
    this.eye = unit([Math.cos(azimuth), Math.sin(azimuth), Math.tan(elevation)]);
    this.up = cross(this.eye, this.right);

    const onFloor = (turn, radius) => [radius * Math.cos(turn * 2 * Math.PI), radius * Math.sin(turn * 2 * Math.PI), FLOOR];
    const ring = Array.from({ length: 64 }, (_, step) => onFloor(step / 64, RADIUS));
    for (const part of [this.floor, this.compass]) part.replaceChildren();
    svg(this.floor, "polygon", { points: this.#outline(ring) });
    this.points = [0, 1, 2, 3].map((quarter) => {
      // Behind the floor, a label would lie on the body.
      const isBehind = dot(onFloor(quarter / 4, 1), [Math.cos(azimuth), Math.sin(azimuth), 0]) < -0.7;
      const [x, y] = this.#project(onFloor(quarter / 4, isBehind ? RADIUS * 0.4 : RADIUS + 0.24));
      svg(this.floor, "polyline", { points: this.#outline([[0, 0, FLOOR], ring[quarter * 16]]) });
      return svg(this.compass, "text", { x, y });
    });
    this.draw(this.#quat, this.#ned, this.#relative);
  }

  #project(point) {
    const scale = (PIXELS * EYE_DISTANCE) / (EYE_DISTANCE - dot(point, this.eye));
    return [scale * dot(point, this.right), -scale * dot(point, this.up) - 1];
  }

  #outline(points) {
    return points.map((point) => this.#project(point)).join(" ");
  }
}

function arrow(from, [x, y]) {
  const heading = Math.atan2(y - from[1], x - from[0]);
  const barb = (side) => [x - 7 * Math.cos(heading + side), y - 7 * Math.sin(heading + side)];
  return `M${from}L${x},${y}M${barb(0.45)}L${x},${y}L${barb(-0.45)}`;
}
