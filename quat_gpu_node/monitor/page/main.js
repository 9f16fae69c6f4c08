// The live page and the report: the same views, fed by the server or by the document itself.

import { keepInAddress } from "address";
import { bindControls, bindPlot, drawControls } from "controls";
import { byId } from "dom";
import { Link } from "link";
import { drawPanels } from "panels";
import { Plot } from "plot";
import { Readouts } from "readouts";
import { drawResult } from "result";
import { Theme } from "theme";
import { View } from "view";

/** As in print.css. */
const PRINTED_PLOT = { width: 500, height: 150 };

const report = JSON.parse(byId("report").textContent);
const view = new View(Boolean(report));
if (report) view.showReport(report);
keepInAddress(view);
const link = report ? null : new Link(view);

const theme = new Theme(view);
theme.use(view.theme);
if (report?.result) drawResult(report.result, theme);
const readouts = new Readouts();
const plots = [];
bindControls(view);

/** There are as many plots on the page as there are quantities. */
function drawPlots() {
  const { quantities } = view.plotted;
  while (plots.length < quantities.length) plots.push(bindPlot(view, new Plot(view, theme)));
  if (byId("plots").childElementCount !== quantities.length) {
    byId("plots").replaceChildren(...plots.slice(0, quantities.length).map(({ element }) => element));
  }
  quantities.forEach((quantity, place) => plots[place].draw(quantity, place === quantities.length - 1));
}

let lastMs = null, drawnMs = 0, drawnScene, printing = false, requested = false;

function requestFrame() {
  if (!requested) requestAnimationFrame(frame);
  requested = true;
}

function frame(ms) {
  requested = false;
  // A report that stands still needs no frames.
  const isMoving = link || !view.paused;
  if (isMoving) requestFrame();
  if (printing) return;
  link?.tick();
  // New rows are drawn at once. Without any, the plots still scroll.
  view.changed ||= view.isLive && view.connected && ms - drawnMs > link.period;
  view.advance((ms - (lastMs ?? ms)) / 1000);
  lastMs = isMoving ? ms : null;
  if (view.changed || view.scene !== drawnScene) drawPanels(view);
  drawnScene = view.scene;
  if (!view.changed) return;
  [view.changed, drawnMs] = [false, ms];
  theme.use(view.theme);
  view.updatePlotted();
  drawControls(view);
  readouts.draw(view);
  drawPlots();
}

// A canvas does not follow the paper's layout, and no frame is drawn for it.
addEventListener("beforeprint", () => {
  printing = true;
  theme.use("light");
  for (const plot of plots) plot.fix(PRINTED_PLOT);
  drawPlots();
});
addEventListener("afterprint", () => {
  printing = false;
  for (const plot of plots) plot.fix(null);
  view.changed = true;
});

view.onchange = requestFrame;
requestFrame();
