// The buttons, the keys, the scrubber and the pointer.

import { SHORTEST_DRAG } from "axes";
import { byId, fill, html, setText } from "dom";
import { choices } from "quantities";
import { duration, startText } from "units";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 }, STEPS_WITH_SHIFT = 10;

export function bindControls(view) {
  const actions = {
    pause: [[" "], () => view.togglePause()],
    "zoom-in": [["+", "="], () => view.zoom(0.5)],
    "zoom-out": [["-"], () => view.zoom(2)],
    "zoom-reset": [["0"], () => view.resetZoom()],
    unpin: [["Escape"], () => (view.pinned = false)],
    back: [[], () => view.step(-1)],
    forward: [[], () => view.step(1)],
  };
  for (const [id, [, act]] of Object.entries(actions)) byId(id).onclick = act;
  const isBrowsers = ({ key, target, ctrlKey, metaKey, altKey }) =>
    ctrlKey || metaKey || altKey || target.matches?.(key === " " ? "button, select, [type=checkbox]" : "select");
  addEventListener("keydown", (event) => {
    const step = STEPS[event.key] * (event.shiftKey ? STEPS_WITH_SHIFT : 1);
    const act = step ? () => view.step(step) : Object.values(actions).find(([keys]) => keys.includes(event.key))?.[1];
    if (!act || isBrowsers(event)) return;
    event.preventDefault();
    act();
  });
  byId("alarms").onclick = (event) => {
    event.preventDefault();
    byId("notes").scrollIntoView();
  };
  byId("unit").onclick = ({ target }) => (view.unit = target.value);
  byId("dial-mode").onclick = ({ target }) => (view.bearing = target.value === "bearing");
  byId("choice").oninput = ({ target }) => (view.plots = target.value);
  byId("scrubber").oninput = ({ target }) => view.pin(target.valueAsNumber);
  addEventListener("click", () => (view.notice = ""));
  for (const type of ["click", "dblclick", "input", "keydown", "wheel", "pointerup"]) addEventListener(type, () => (view.changed = true));
}

/** Returns the plot. */
export function bindPlot(view, plot) {
  const { area } = plot.axes, left = (event) => event.clientX - area.getBoundingClientRect().left;
  const timeOf = (event) => plot.snappedTimeAt(left(event));
  let pressedAt = null;
  area.onpointerdown = (event) => (pressedAt = event.clientX);
  area.onpointerup = (event) => {
    if (!event.button && pressedAt !== null && Math.abs(event.clientX - pressedAt) < SHORTEST_DRAG) view.pin(timeOf(event));
    pressedAt = null;
  };
  area.ondblclick = () => {
    view.pinned = false;
    view.resetZoom();
  };
  area.onpointermove = (event) => {
    // A finger cannot hover, so it drags the cursor. One that goes up or down scrolls the page.
    if (event.pointerType === "touch") {
      return Math.abs(event.clientX - pressedAt) >= SHORTEST_DRAG && view.pin(plot.timeAt(left(event)));
    }
    if (!view.paused || view.pinned) return;
    view.cursor = timeOf(event);
    view.changed = true;
  };
  // A plain wheel scrolls the page. A touchpad's pinch also comes as Ctrl with the wheel.
  const wheel = (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    view.zoom(2 ** Math.max(Math.min(event.deltaY / 100, 0.5), -0.5), plot.timeAt(left(event)));
  };
  area.addEventListener("wheel", wheel, { passive: false });
  return plot;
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
  fill(byId("choice"), choices(view), ([value, label]) => Object.assign(html("option", "", label), { value }), ([value]) => value);
  if (byId("choice").value !== view.plotted.name) byId("choice").value = view.plotted.name;
  byId("scrubbing").classList.toggle("idle", view.isLive);
  byId("angles").classList.toggle("pinned", view.pinned);
  if (view.isLive) return;
  const [min, max] = view.limits;
  Object.assign(byId("scrubber"), { min, max, value: view.cursor });
  setText(byId("moment"), startText(view.isReport ? Math.max(view.moment, 0) : view.moment - view.now));
}
