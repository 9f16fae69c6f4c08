// The live page and the report: the same views, fed by the server or by the document itself.

import { bindControls, drawControls } from "controls";
import { byId } from "dom";
import { Link } from "link";
import { drawPanels } from "panels";
import { Plot } from "plot";
import { Readouts } from "readouts";
import { followTheme } from "theme";
import { View } from "view";

/** New data is drawn at once. Without any, the plots still scroll this often. */
const LONGEST_STILL_MS = 25;

const report = JSON.parse(byId("report").textContent);
const view = new View(Boolean(report));
if (report) view.showReport(report);
const link = report ? null : new Link(view);

const ink = followTheme(() => (view.changed = true));
const readouts = new Readouts();
const plots = [0, 1, 2].map((axis) => new Plot(axis, view, ink));
byId("plots").append(...plots.flatMap((plot, axis) => [readouts.figures[axis], plot.element]));
bindControls(view, plots);

let lastMs = 0, drawnMs = 0, drawnScene;

function frame(ms) {
  requestAnimationFrame(frame);
  link?.tick();
  view.changed ||= !view.paused && view.connected && ms - drawnMs > LONGEST_STILL_MS;
  view.advance((ms - lastMs) / 1000);
  lastMs = ms;
  if (view.changed || view.scene !== drawnScene) drawPanels(view);
  drawnScene = view.scene;
  if (!view.changed) return;
  [view.changed, drawnMs] = [false, ms];
  drawControls(view);
  readouts.draw(view);
  for (const plot of plots) plot.draw();
}

requestAnimationFrame(frame);
