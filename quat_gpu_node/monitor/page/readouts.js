// All that shows the one sample of the moment: the figures, the margin to lock, and the instruments.

import { inEnu, instrumentAngles } from "attitude";
import { Body } from "body";
import { Dial } from "dial";
import { byId, fill, html, setText } from "dom";
import { Horizon } from "horizon";
import { LOCKED, NEAR, UNUSABLE } from "trace";
import { angle } from "units";

/** Until a stream has come. */
const NO_ANGLES = { labels: ["roll", "pitch", "yaw"], senses: ["", "", ""], middle: 1, midway: 0, ned: false, has_heading: true };

export class Readouts {
  #body = new Body(byId("body"));
  #horizon = new Horizon(byId("horizon"), byId("tilt"));
  #dial = new Dial(byId("dial"), byId("heading"));
  #drawn = "";

  /** A block of label, figure and sense for each angle, for the page to place. */
  figures = [..."xyz"].map((axis) => html("div", `figure ${axis}`, html("h2"), html("strong"), html("small"), html("p", "others")));

  draw(view) {
    const { degrees, bearing } = view, sample = view.sampleOf(view.stream);
    this.#drawOverlaid(view);
    const angles = view.stream?.angles ?? NO_ANGLES, { labels } = angles;
    const relative = view.stream?.has_relative_heading || angles.is_difference;
    const key = JSON.stringify([sample, degrees, bearing, angles, relative]);
    if (key === this.#drawn) return;
    this.#drawn = key;

    const usable = sample && !(sample.marks & UNUSABLE) ? sample : null, rpy = usable?.rpy ?? [NaN, NaN, NaN];
    this.figures.forEach(({ children: [label, figure, sense] }, axis) => {
      setText(label, angles.is_difference ? `Δ ${labels[axis]}` : labels[axis]);
      setText(figure, angle(rpy[axis], degrees));
      setText(sense, angles.senses[axis]);
    });
    const attitude = usable && instrumentAngles(usable, angles);
    this.#body.draw(usable && inEnu(usable.quat, angles), angles.ned, relative);
    this.#horizon.draw(attitude, angles.ned);
    const names = angles.ned ? { bearing: "heading" } : { bearing: "bearing", yaw: angles.has_heading ? labels[2] : "ZYX yaw" };
    this.#dial.draw(attitude, { degrees, relative, bearing: bearing || angles.ned }, names);
    byId("dial-mode").hidden = angles.ned;
    setText(byId("dial-mode").firstChild, labels[2] === "yaw" || !angles.has_heading ? "ROS yaw" : "About z");

    const margin = Math.PI / 2 - Math.abs(rpy[angles.middle] - angles.midway);
    const [state, word] =
      !sample ? ["", ""]
      : !usable ? ["", "no orientation"]
      : sample.marks & LOCKED ? ["error", "GIMBAL LOCK"]
      : sample.marks & NEAR ? ["warn", "near lock"]
      : ["", ""];
    byId("lock").dataset.level = state;
    setText(byId("margin"), [word, usable && angle(margin, degrees)].filter(Boolean).join(" · ") || "–");
    byId("margin-bar").style.transform = `scaleX(${usable ? margin / (Math.PI / 2) : 0})`;
  }

  /** The values of the other streams shown, each behind its number. */
  #drawOverlaid(view) {
    const others = view.shown.slice(1), { colours } = view, samples = others.map((stream) => view.sampleOf(stream));
    const badges = others.map((stream) => [stream.name, colours.get(stream.name), view.scene.streams.indexOf(stream) + 1]);
    this.figures.forEach(({ lastChild: list }, axis) => {
      fill(list, badges, ([title, colour, number]) =>
        Object.assign(html("span", "", html("b", `stream-${colour}`, `${number}`), html("span")), { title }));
      samples.forEach((sample, place) => {
        const value = sample && !(sample.marks & UNUSABLE) ? sample.rpy[axis] : NaN;
        setText(list.children[place].lastChild, angle(value, view.degrees));
      });
    });
  }
}
