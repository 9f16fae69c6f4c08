// The words on the page: the state, the streams, the facts, the findings and the episodes.

import { byId, fill, html, setText } from "dom";
import { drawEvents, hasEvidence, showEvidence } from "events";
import { count, duration, fixed } from "units";
import { MOST_STREAMS_SHOWN } from "view";

const LEVELS = [["note", "i", "Note"], ["warn", "!", "Warning"], ["error", "✕", "Error"]];
const UNCHECKED = ["note", "?", "Not checked"];

export function drawPanels(view) {
  const { scene, stream } = view;
  drawState(view);
  setText(byId("source"), scene.source);
  drawAlarms(scene.notes);
  // A click is lost if what it began on moves, or is rebuilt.
  if (document.querySelector("#lists:active, nav:active")) return;
  drawStreams(view);
  fill(byId("facts"), facts(view), definition);
  const measured = byId("measurements");
  measured.hidden = !stream?.measurements.length;
  setText(measured.querySelector("small"), stream?.name ?? "");
  fill(measured.querySelector("dl"), stream?.measurements ?? [], ([name, value, limit]) => {
    const row = definition([name, value]);
    row.append(html("small", "", limit));
    return row;
  });
  const notes = scene.notes.map((note) => ({ ...note, age: Math.ceil(note.age) }));
  const none = { about: "", level: 0, message: "No findings.", stream: null };
  const nameOf = ({ about, code, message }) => `${about} ${code || message}`;
  fill(byId("findings"), notes.length || !(stream || view.isReport) ? notes : [none], (note) => finding(view, note), nameOf);
  drawEvents(view);
}

const definition = ([name, value]) => html("div", "", html("dt", "", name), html("dd", "", value));

function drawState({ scene, stream, chosen, connected, isReport, paused, trace, notice }) {
  const [state, label, reason] =
    isReport ? ["report", "Report", whyEmpty(scene.notes, stream)]
    : !connected ? ["cut-off", "✕ Disconnected", "The monitor does not answer. Trying again…"]
    : !stream ? ["waiting", "… Waiting", whyWaiting(scene, chosen)]
    : paused ? ["paused", "‖ Paused"]
    // Until the node says why, it may be the node or the sensor that has stopped.
    : stream.stale ? ["stale", "! Stale", stream.why_stale || `${stream.name} has not been updated for ${duration(Math.ceil(stream.age))}.`]
    : ["live", "● Live", whyEmpty(scene.notes, stream)];
  const banner = reason || notice;
  document.body.dataset.state = state;
  document.body.classList.toggle("only-result", isReport && !stream);
  setText(byId("state"), label);
  const commands = scene.notes.flatMap((note) => note.commands).filter((command) => banner?.includes(command));
  fill(byId("banner"), banner ? [{ message: banner, commands }] : [], (note) => html("span", "", ...withCommands(note)));
  byId("banner").hidden = !banner;
  const title = `${isReport ? scene.source : stream?.name ?? "waiting"} · quat-gpu`;
  if (document.title !== title) document.title = title;
  byId("tilted").hidden = !stream?.tilt_limit;
  const thinned = isReport && trace?.length < stream?.samples;
  const kept = thinned && `${count(trace.length)} of ${count(stream.samples)} samples are drawn, including all peaks`;
  setText(byId("thinned"), kept || "");
}

/** The findings lie below empty plots, so the one that may explain those is repeated above. */
function whyWaiting({ notes, streams, device, source }, chosen) {
  const [worst] = notes;
  // Every node names its device in its first report.
  if (!device && !streams.length && !worst) return `No orientation data yet: ${source}.`;
  // A frame pair's findings are its topic's, and a node's are those of all its streams.
  const isAboutChosen = ({ about }) => `${chosen} `.startsWith(`${about} `) || about === source;
  const cause = chosen && notes.find((note) => note.level && !note.age && isAboutChosen(note));
  if (cause) return `${cause.about}: ${cause.message}.`;
  if (chosen) return `No data from ${chosen} yet. Wait for it, or choose another stream.`;
  if (worst?.level && !worst.age) return `No orientation data yet (${worst.about}: ${worst.message}).`;
  return "No orientation data yet. It appears here as soon as it is published.";
}

/** The same for a stream that comes, but never with an orientation, such as a raw IMU. */
function whyEmpty(notes, stream) {
  const cause = stream && !stream.has_orientation && notes.find((note) => note.stream === stream.id && note.code === "no_orientation");
  return cause ? `${stream.name}: ${cause.message}.` : "";
}

/** The findings may be out of sight, so the header counts the worst kind. Without any, it says if a check is missing. */
function drawAlarms(notes) {
  const current = notes.filter(({ age }) => !age), worst = Math.max(0, ...current.map(({ level }) => level));
  const [kind, sign, word] = LEVELS[worst], number = current.filter(({ level }) => level === worst).length;
  const text =
    worst ? `${sign} ${number} ${word.toLowerCase()}${number > 1 ? "s" : ""}`
    : current.some(({ code }) => code === "unchecked") ? "? Not fully checked"
    : "";
  Object.assign(byId("alarms"), { hidden: !text, className: `pill ${kind}` });
  setText(byId("alarms"), text);
}

function drawStreams(view) {
  const { shown, colours, scene: { streams } } = view, full = shown.length === MOST_STREAMS_SHOWN;
  const chips = streams.map((stream) => ({
    id: stream.id,
    name: stream.name,
    chosen: stream === view.stream,
    shown: shown.includes(stream),
    remark: stream.stale ? "stale" : stream.has_orientation ? "" : "no orientation",
    colour: colours.get(stream.name) ?? "none",
    refused: !shown.includes(stream) && (full || !view.canOverlay(stream)),
    numbered: streams.length > 1,
  }));
  fill(byId("streams"), chips, ({ id, name, chosen, shown, remark, colour, refused, numbered }, index) => {
    const button = html("button", "", html("bdi", "", name), html("small", "", remark));
    if (numbered) button.prepend(html("b", `stream-${colour}`, `${index + 1}`));
    Object.assign(button, { ariaPressed: chosen, onclick: () => view.choose(id) });
    const box = Object.assign(html("input"), { type: "checkbox", checked: shown, disabled: refused, ariaLabel: `Overlay ${name}` });
    box.onchange = () => view.overlaid[box.checked ? "add" : "delete"](name);
    return html("span", "chip", button, ...(chosen ? [] : [html("label", "", box, "overlay")]));
  });
}

function facts({ scene, stream, isReport, connected }) {
  const all = stream && [
    ["Rate", stream.stale || !connected || !stream.rate ? "–" : `${fixed(stream.rate, 1)} Hz`],
    ["Samples", isReport ? count(stream.samples) : ""],
    ["Lost messages", stream.lost],
    ["Gimbal locks", stream.lock_episodes],
    ["Frame", stream.frame],
    ["Settings", stream.settings === "" ? "defaults" : stream.settings],
  ];
  return [...(all ?? []), ["Device", scene.device]].filter(([, value]) => value);
}

/** The message, with each command in an element that one click selects. */
function withCommands({ message, commands = [] }) {
  const parts = [];
  for (const command of commands) {
    const at = message.indexOf(command);
    if (at < 0) continue;
    parts.push(message.slice(0, at).replace(/`$/, ""), html("code", "", command));
    message = message.slice(at + command.length).replace(/^`/, "");
  }
  return [...parts, message];
}

function finding(view, note) {
  const { about, level, code, age } = note, [kind, sign, word] = code === "unchecked" ? UNCHECKED : LEVELS[level];
  const icon = Object.assign(html("span", "icon", sign), { title: word, ariaLabel: word, role: "img" });
  const text = html("span", "", html("bdi", "about", about), ...withCommands(note), html("small", "", age ? ` (as reported ${age} s ago)` : ""));
  if (hasEvidence(view, note)) text.append(" ", Object.assign(html("button", "link", "Show"), { onclick: () => showEvidence(view, note) }));
  return html("li", `${kind}${age ? " past" : ""}`, icon, text);
}
