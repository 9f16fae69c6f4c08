// All that shows the one sample of the moment: the margin to lock, and the instruments.

import { inEnu, instrumentAngles } from "attitude";
import { Body } from "body";
import { Dial } from "dial";
import { byId, setText } from "dom";
import { Horizon } from "horizon";
import { NO_ANGLES } from "quantities";
import { LOCKED, NEAR, THROUGH_LOCK, UNUSABLE } from "trace";
import { angle } from "units";

export class Readouts {
  #body = new Body(byId("body"));
  #horizon = new Horizon(byId("horizon"), byId("tilt"));
  #dial = new Dial(byId("dial"), byId("heading"));
  #drawn = "";

  draw(view) {
    const { degrees, bearing } = view, sample = view.sample;
    const angles = view.stream?.angles ?? NO_ANGLES, { labels } = angles;
    const relative = view.stream?.is_fused || ["heading", "attitude"].includes(view.stream?.zero) || angles.is_difference;
    const key = JSON.stringify([sample, degrees, bearing, angles, relative]);
    if (key === this.#drawn) return;
    this.#drawn = key;

    const usable = sample && !(sample.marks & UNUSABLE) ? sample : null, rpy = usable?.rpy ?? [NaN, NaN, NaN];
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
      : sample.marks & THROUGH_LOCK ? ["error", "just passed GIMBAL LOCK"]
      : sample.marks & LOCKED ? ["error", "GIMBAL LOCK"]
      : sample.marks & NEAR ? ["warn", "near lock"]
      : ["", ""];
    byId("lock").dataset.level = state;
    setText(byId("margin"), [word, usable && angle(margin, degrees)].filter(Boolean).join(" · ") || "–");
    byId("margin-bar").style.transform = `scaleX(${usable ? margin / (Math.PI / 2) : 0})`;
  }
}
