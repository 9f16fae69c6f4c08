// The buttons, the keys, the scrubber and the pointer.

import { byId, setText } from "dom";
import { duration, fixed } from "units";

export function bindControls(view, plots) {
  const actions = {
    pause: [" ", () => view.togglePause()],
    "zoom-in": ["+=", () => view.zoom(0.5)],
    "zoom-out": ["-", () => view.zoom(2)],
    "zoom-reset": ["0", () => view.resetZoom()],
  };
  for (const [id, [keys, act]] of Object.entries(actions)) {
    byId(id).onclick = act;
    addEventListener("keydown", (event) => {
      // A focused button or box takes the space bar itself, and Ctrl with these keys is the browser's zoom.
      const taken = event.ctrlKey || event.metaKey || (event.key === " " && event.target.matches("button, [type=checkbox]"));
      if (taken || !keys.includes(event.key)) return;
      event.preventDefault();
      act();
    });
  }
  byId("unit").onclick = ({ target }) => (view.degrees = target.value !== "rad");
  byId("dial-mode").onclick = ({ target }) => (view.bearing = target.value === "bearing");
  byId("scrubber").oninput = ({ target }) => view.moveCursor(target.valueAsNumber);

  for (const plot of plots) {
    const { over } = plot.chart, timeOf = (event) => plot.timeAt(event.clientX - over.getBoundingClientRect().left);
    over.ondblclick = () => view.resetZoom();
    over.onpointermove = (event) => {
      if (!view.paused) return;
      view.cursor = timeOf(event);
      view.changed = true;
    };
    // A plain wheel scrolls the page. A touchpad's pinch also comes as Ctrl with the wheel.
    const wheel = (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      view.zoom(2 ** Math.max(Math.min(event.deltaY / 100, 0.5), -0.5), timeOf(event));
    };
    over.addEventListener("wheel", wheel, { passive: false });
  }
  for (const type of ["click", "dblclick", "input", "keydown", "wheel"]) addEventListener(type, () => (view.changed = true));
}

export function drawControls(view) {
  setText(byId("pause"), !view.paused ? "‖ Pause" : view.isReport ? "▶ Play" : "▶ Resume");
  setText(byId("zoom-reset"), duration(view.span));
  for (const [id, second] of [["unit", !view.degrees], ["dial-mode", view.bearing]]) {
    [...byId(id).children].forEach((button, place) => {
      const pressed = `${Boolean(place) === second}`;
      if (button.ariaPressed !== pressed) button.ariaPressed = pressed;
    });
  }
  byId("scrubbing").classList.toggle("idle", view.isLive);
  if (view.isLive) return;
  const [min, max] = view.limits;
  Object.assign(byId("scrubber"), { min, max, value: view.cursor });
  setText(byId("moment"), `${fixed(view.cursor - (view.isReport ? 0 : view.now), 3)} s`);
}
