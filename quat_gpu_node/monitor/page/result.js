// The result that a report opens on: its tables and its charts.

import { chartPicture } from "chart";
import { byId, html } from "dom";
import { saveButtons } from "picture";
import { bytesOf } from "trace";

const HEIGHT = 320;

export function drawResult({ title, tables, charts }, theme) {
  const parts = [html("h2", "title", title), html("div", "tables", ...tables.map(table))];
  parts.push(byId("notes"), html("div", "charts", ...charts.map((chart) => card(chart, theme))));
  byId("result").append(...parts);
  byId("result").hidden = false;
}

function table({ title, values }) {
  const row = ({ label, text, remark }) => html("div", "", html("dt", "", label), html("dd", "", text, html("small", "", remark)));
  const body = values[0]?.label === "" ? html("pre", "file", values[0].text) : html("dl", "values", ...values.map(row));
  return html("section", "card", html("h2", "", title), body);
}

function card(packed, theme) {
  const series = packed.series.map((one) => ({ ...one, points: new Float64Array(bytesOf(one.points).buffer) }));
  const chart = { ...packed, series }, holder = html("div");
  let drawnWidth;
  const draw = () => {
    if (drawnWidth === (drawnWidth = holder.clientWidth)) return;
    holder.replaceChildren(chartPicture(chart, drawnWidth, HEIGHT, (name) => `var(--${name})`));
  };
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(holder);
  return html("figure", "card chart", holder, saveButtons(() => chart, theme));
}
