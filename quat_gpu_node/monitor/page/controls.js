// The buttons, the keys, the scrubber and the pointer.

import { byId, setText } from "dom";
import { duration, startText } from "units";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 }, STEPS_WITH_SHIFT = 10;
/** Pixels. A pointer that moves further has dragged. */
const CLICK_DISTANCE = 6;

export function bindControls(view, plots) {
  const actions = {
    pause: [[" "], () => view.togglePause()],
    "zoom-in": [["+", "="], () => view.zoom(0.5)],
    "zoom-out": [["-"], () => view.zoom(2)],
    "zoom-reset": [["0"], () => view.resetZoom()],
    unpin: [["Escape"], () => (view.pinned = false)],
  };
  for (const [id, [, act]] of Object.entries(actions)) byId(id).onclick = act;
  // A box has no other key than the space bar. A button has Enter.
  const isBrowsers = ({ key, target, ctrlKey, metaKey, altKey }) =>
    ctrlKey || metaKey || altKey || (key === " " && target.type === "checkbox");
  addEventListener("keydown", (event) => {
    const step = STEPS[event.key] * (event.shiftKey ? STEPS_WITH_SHIFT : 1);
    const act = step ? () => view.step(step) : Object.values(actions).find(([keys]) => keys.includes(event.key))?.[1];
    if (!act || isBrowsers(event)) return;
    event.preventDefault();
    act();
  });
  // Firefox presses a focused button when the space bar comes up.
  addEventListener("keyup", (event) => event.key === " " && !isBrowsers(event) && event.preventDefault());
  byId("alarms").onclick = (event) => {
    event.preventDefault();
    byId("notes").scrollIntoView();
  };
  byId("unit").onclick = ({ target }) => (view.unit = target.value);
  byId("dial-mode").onclick = ({ target }) => (view.bearing = target.value === "bearing");
  byId("scrubber").oninput = ({ target }) => view.pin(target.valueAsNumber);

  for (const plot of plots) {
    const { over } = plot.chart, timeOf = (event) => plot.timeAt(event.clientX - over.getBoundingClientRect().left);
    let pressedAt = null;
    over.onpointerdown = (event) => (pressedAt = event.clientX);
    over.onpointerup = (event) => {
      if (!event.button && pressedAt !== null && Math.abs(event.clientX - pressedAt) < CLICK_DISTANCE) view.pin(timeOf(event));
      pressedAt = null;
    };
    over.ondblclick = () => {
      view.pinned = false;
      view.resetZoom();
    };
    over.onpointermove = (event) => {
      // A finger cannot hover, so it drags the cursor. One that goes up or down scrolls the page.
      if (event.pointerType === "touch") {
        return Math.abs(event.clientX - pressedAt) >= CLICK_DISTANCE && view.pin(timeOf(event));
      }
      if (!view.paused || view.pinned) return;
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
  byId("unpin").hidden = !view.pinned;
  if (view.isLive) return;
  const [min, max] = view.limits;
  Object.assign(byId("scrubber"), { min, max, value: view.cursor });
  setText(byId("moment"), startText(view.cursor - (view.isReport ? 0 : view.now)));
}
