// The heading, as on a map with north up. Only the numbers differ between ROS yaw and a compass bearing.

import { set, setText, svg } from "dom";
import { DEGREES, angle, fixed } from "units";

const TURN = 2 * Math.PI;
const RADIANS = ["0", "π/4", "π/2", "3π/4", "π", "5π/4", "3π/2", "7π/4"];

export class Dial {
  constructor(element, caption) {
    this.caption = caption;
    svg(element, "circle", { class: "bezel face", r: 96 });
    for (let yaw = 0; yaw < 360; yaw += 15) {
      svg(element, "path", { class: "tick", d: `M96,0h${yaw % 45 ? -5 : -9}`, transform: `rotate(${yaw})` });
    }
    const at = (eighth, radius) => ({
      x: radius * Math.cos((eighth * TURN) / 8),
      y: -radius * Math.sin((eighth * TURN) / 8),
    });
    this.numbers = RADIANS.map((_, eighth) => svg(element, "text", at(eighth, 71)));
    this.points = [..."ENWS"].map((name, quarter) => svg(element, "text", { class: "point", ...at(2 * quarter, 42) }, name));
    this.needle = svg(element, "g");
    svg(this.needle, "path", { class: "needle", d: "M31,0L-19,-15L-10,0L-19,15Z" });
    svg(this.needle, "path", { class: "needle index", d: "M85,0L98,-7V7Z" });
  }

  draw(rpy, { bearing, degrees, relative }, names) {
    this.numbers.forEach((number, eighth) => {
      const eighths = bearing ? (10 - eighth) % 8 : eighth > 4 ? eighth - 8 : eighth;
      setText(number, degrees ? fixed(eighths * 45, 0) : (eighths < 0 ? "−" : "") + RADIANS[Math.abs(eighths)]);
    });
    for (const point of this.points) set(point, { display: relative ? "none" : "inline" });
    set(this.needle, { display: rpy ? "inline" : "none" });
    const yaw = rpy ? rpy[2] : NaN;
    if (rpy) set(this.needle, { transform: `rotate(${-yaw * DEGREES})` });
    // The small push keeps north from reading 360.00°.
    const compass = ((((TURN / 4 - yaw + 1e-6) % TURN) + TURN) % TURN);
    setText(
      this.caption,
      bearing
        ? `${names.bearing} ${angle(compass, degrees)}\n${relative ? "relative" : "0 north"}, + turns right`
        : `${names.yaw} ${angle(yaw, degrees)}\n${relative ? "relative" : "0 east"}, + turns left`,
    );
  }
}
