// The words on the page: the state, the streams, the facts, the findings and the episodes.

import { byId, fill, html, setText } from "dom";
import { angle, count, duration, fixed } from "units";
import { MOST_STREAMS_SHOWN } from "view";

/** As in digest.py. */
const MOST_EPISODES = 100;
const LEVELS = [["note", "i", "Note"], ["warn", "!", "Warning"], ["error", "✕", "Error"]];

export function drawPanels(view) {
  const { scene, stream } = view;
  drawState(view);
  setText(byId("source"), scene.source);
  drawAlarms(scene.notes);
  drawStreams(view);
  fill(byId("facts"), facts(view), ([name, value]) => html("div", "", html("dt", "", name), html("dd", "", value)));
  const notes = scene.notes.map(({ about, level, message, age }) => [about, level, message, Math.ceil(age)]);
  fill(byId("findings"), notes.length || !stream ? notes : [["", 0, "No findings.", 0]], finding);
  if (view.isReport) drawEpisodes(view);
}

function drawState({ scene, stream, connected, isReport, paused, trace }) {
  const [state, label, banner] =
    isReport ? ["report", "Report"]
    : !connected ? ["cut-off", "✕ Disconnected", "The monitor does not answer. Trying again…"]
    : !stream ? ["waiting", "… Waiting", whyWaiting(scene.notes)]
    : paused ? ["paused", "‖ Paused"]
    : stream.stale ? ["stale", "! Stale", `No data from ${stream.name} for ${duration(Math.ceil(stream.age))}.`]
    : ["live", "● Live"];
  document.body.dataset.state = state;
  setText(byId("state"), label);
  setText(byId("banner"), banner ?? "");
  byId("banner").hidden = !banner;
  const title = `${isReport ? scene.source : stream?.name ?? "waiting"} · quat-gpu`;
  if (document.title !== title) document.title = title;
  byId("tilted").hidden = !stream?.settings?.includes("max_tilt_deg");
  const thinned = isReport && trace?.length < stream?.samples;
  const kept = thinned && `${count(trace.length)} of ${count(stream.samples)} samples kept, with the extremes`;
  setText(byId("thinned"), kept || "");
}

/** The findings lie below empty plots, so the one that may explain those is repeated above. */
function whyWaiting([worst]) {
  if (worst?.level && !worst.age) return `No orientation data yet (${worst.about}: ${worst.message}).`;
  return "No orientation data yet. It appears here as soon as it is published.";
}

/** The findings may be out of sight, so the header counts the worst kind. */
function drawAlarms(notes) {
  const levels = notes.filter(({ age }) => !age).map(({ level }) => level), worst = Math.max(0, ...levels);
  const [kind, sign, word] = LEVELS[worst], number = levels.filter((level) => level === worst).length;
  Object.assign(byId("alarms"), { hidden: !worst, className: `pill ${kind}` });
  setText(byId("alarms"), `${sign} ${number} ${word.toLowerCase()}${number > 1 ? "s" : ""}`);
}

function drawStreams(view) {
  const { shown, scene: { streams } } = view, full = shown.length === MOST_STREAMS_SHOWN;
  const chips = streams.map((stream) => ({
    id: stream.id,
    name: stream.name,
    chosen: stream === view.stream,
    shown: shown.includes(stream),
    remark: stream.stale ? "stale" : stream.has_orientation ? "" : "no orientation",
    full,
  }));
  fill(byId("streams"), chips, ({ id, name, chosen, shown, remark }, index) => {
    const number = html("b", `stream-${index % MOST_STREAMS_SHOWN}`, `${index + 1}`);
    const button = html("button", "", html("bdi", "", name), html("small", "", remark));
    if (streams.length > 1) button.prepend(number);
    Object.assign(button, { ariaPressed: chosen, onclick: () => view.choose(id) });
    const box = Object.assign(html("input"), { type: "checkbox", checked: shown, disabled: full && !shown });
    box.onchange = () => view.overlaid[box.checked ? "add" : "delete"](id);
    return html("span", "chip", button, ...(chosen ? [] : [html("label", "", box, "overlay")]));
  });
}

function facts({ scene, stream, isReport, connected }) {
  const all = stream && [
    ["Rate", stream.stale || !connected || !stream.rate ? "–" : `${fixed(stream.rate, 1)} Hz`],
    ["Samples", isReport ? count(stream.samples) : ""],
    ["Lost", stream.lost],
    ["Lock episodes", stream.lock_episodes],
    ["Convention", stream.convention],
    ["Frame", stream.frame],
    ["Settings", stream.settings === "" ? "defaults" : stream.settings],
  ];
  return [...(all ?? []), ["Device", scene.device]].filter(([, value]) => value);
}

function finding([about, level, message, age]) {
  const [kind, sign, word] = LEVELS[level];
  const icon = Object.assign(html("span", "icon", sign), { title: word, ariaLabel: word, role: "img" });
  const text = html("span", "", html("bdi", "about", about), message, html("small", "", age ? ` ${age} s ago` : ""));
  return html("li", `${kind}${age ? " past" : ""}`, icon, text);
}

function drawEpisodes(view) {
  const episodes = view.shown
    .flatMap(({ id, name, episodes }) => episodes.map((episode) => ({ ...episode, id, name, degrees: view.degrees })))
    .sort((a, b) => a.start - b.start);
  byId("episodes").hidden = !episodes.length;
  const some = view.shown.some((stream) => stream.episodes.length >= MOST_EPISODES);
  setText(byId("only-latest"), some ? `(at most the latest ${MOST_EPISODES} of each kind)` : "");
  fill(byId("episodes").querySelector("tbody"), episodes, ({ id, name, locked, start, seconds, margin, degrees }) => {
    const link = html("button", "link", `${fixed(start, 3)} s`);
    link.onclick = () => {
      const around = Math.max(2 * seconds, 1);
      view.chosen = id;
      view.frame(start - around, start + seconds + around);
      view.cursor = start + seconds / 2;
      byId("angles").scrollIntoView({ block: "nearest" });
    };
    const cells = [link, locked ? "gimbal lock" : "near lock", duration(seconds), angle(margin, degrees), name];
    return html("tr", "", ...cells.map((cell) => html("td", "", cell)));
  });
}
