// All that shows the one sample of the moment: the figures, the margin to lock, and the instruments.

import { Body } from "body";
import { Dial } from "dial";
import { byId, html, setText } from "dom";
import { Horizon } from "horizon";
import { LOCKED, NEAR, UNUSABLE } from "trace";
import { angle } from "units";

const SENSES = ["about x · + right side down", "about y · + nose down", "about z · + turns left"];

export class Readouts {
  #body = new Body(byId("body"));
  #horizon = new Horizon(byId("horizon"), byId("tilt"));
  #dial = new Dial(byId("dial"), byId("heading"));
  #drawn = "";

  /** A block of label, figure and sense for each angle, for the page to place. */
  figures = SENSES.map((sense, axis) =>
    html("div", `figure ${"xyz"[axis]}`, html("h2"), html("strong"), html("small", "", sense)),
  );

  draw(view) {
    const { sample, degrees, bearing } = view, labels = view.stream?.labels ?? ["roll", "pitch", "yaw"];
    const key = JSON.stringify([sample, degrees, bearing, labels]);
    if (key === this.#drawn) return;
    this.#drawn = key;

    const usable = sample && !(sample.marks & UNUSABLE) ? sample : null, rpy = usable?.rpy ?? [NaN, NaN, NaN];
    this.figures.forEach(({ children: [label, figure] }, axis) => {
      setText(label, labels[axis]);
      setText(figure, angle(rpy[axis], degrees));
    });
    this.#body.draw(usable?.quat);
    this.#horizon.draw(usable?.rpy);
    this.#dial.draw(usable?.rpy, view, labels[2]);
    setText(byId("dial-mode").firstChild, labels[2] === "yaw" ? "ROS yaw" : "About z");

    const margin = Math.PI / 2 - Math.abs(rpy[1]);
    const [state, word] =
      !sample ? ["", ""]
      : !usable ? ["", "no orientation"]
      : sample.marks & LOCKED ? ["error", "GIMBAL LOCK"]
      : sample.marks & NEAR ? ["warn", "near lock"]
      : ["", "clear"];
    byId("lock").dataset.level = state;
    setText(byId("margin"), usable ? `${word} · ${angle(margin, degrees)}` : word || "–");
    byId("margin-bar").style.transform = `scaleX(${usable ? margin / (Math.PI / 2) : 0})`;
  }
}
