// The list of what happened to the streams shown, and the way from a finding or an event to its plot.

import { byId, fill, html, setText } from "dom";
import { angle, duration, startText } from "units";

/** Of each kind and stream, as in events.py. */
const MOST_EVENTS = 100;
const LATEST_WHILE_LIVE = 12, MS_BETWEEN_LIVE_LISTS = 500;
/** Seconds. A live finding is about no earlier time. */
const RECENT = 20;
const KINDS = {
  gimbal_lock: "gimbal lock",
  near_lock: "near gimbal lock",
  tilt: "over the tilt limit",
  invalid: "no orientation",
  gaps: "gap",
  jumps: "jump",
};

const isLock = ({ kind }) => kind.endsWith("_lock");
const badness = (event) => (isLock(event) ? -event.size : event.size ?? event.end - event.start);
const worstOf = (events, kind) =>
  events.filter((event) => event.kind === kind).reduce((a, b) => (a && badness(a) >= badness(b) ? a : b), null);

function goTo(view, id, { start, end, at, size }) {
  view.choose(id);
  view.visit(start, end);
  view.pin(size === null ? (start + end) / 2 : at);
}

const reveal = () => byId("angles").scrollIntoView({ block: "nearest" });

/** A node does not send the GPS course. */
export const hasEvidence = ({ isReport }, { stream, code, plot, at }) =>
  stream !== null && (isReport || plot !== "course") && Boolean(plot || KINDS[code] || at !== null);

/** Open the plot that a finding names, at its worst event or at the moment that it names. */
export function showEvidence(view, { stream: id, code, plot, at }) {
  view.choose(id);
  view.plots = plot || "angles";
  reveal();
  if (view.isReport) {
    const event = worstOf(view.trace.events, code) ?? (at !== null && { start: at, end: at, at, size: 0 });
    if (event) goTo(view, id, event);
    else view.resetZoom();
    return;
  }
  // The page has no new rows of a stream that is not shown, nor of any while it is paused.
  if (view.paused) view.togglePause();
  view.afterUpdate = () => {
    const events = view.stream.id === id ? view.trace.events : [];
    const event = worstOf(events.filter(({ end }) => end > view.now - RECENT), code) ?? worstOf(events, code);
    if (event) goTo(view, id, event);
  };
}

/** While the plots scroll, only the latest and the worst are listed: a long table would slow them. */
function listed(view) {
  const { isReport, isLive } = view, order = isReport ? 1 : -1;
  const events = view.shown
    .flatMap((stream) => (view.traceOf(stream)?.events ?? []).map((event) => ({ ...event, id: stream.id, name: stream.name })))
    .sort((a, b) => order * (a.start - b.start));
  if (!isLive) return [events, events.length >= MOST_EVENTS ? `(the worst and the latest, up to ${MOST_EVENTS} of each kind)` : ""];
  const worst = Object.keys(KINDS).map((kind) => worstOf(events, kind)), focused = document.activeElement.dataset.event;
  const some = events.filter((event, place) => place < LATEST_WHILE_LIVE || worst.includes(event) || nameOf(event) === focused);
  return [some, some.length < events.length ? "(pause to see more)" : ""];
}

const nameOf = ({ id, kind, start }) => `${id} ${kind} ${start}`;

let listedMs = -Infinity;

export function drawEvents(view) {
  if (view.isLive && performance.now() - listedMs < MS_BETWEEN_LIVE_LISTS) return;
  listedMs = performance.now();
  const { isReport, degrees } = view, [events, remark] = listed(view), body = byId("episodes").querySelector("tbody");
  byId("episodes").hidden = !events.length;
  setText(byId("only-latest"), remark);
  const row = ([event]) => {
    const { id, name, kind, start, end, size } = event, link = html("button", "link");
    link.dataset.event = nameOf(event);
    link.onclick = () => {
      goTo(view, id, event);
      reveal();
    };
    const length = kind === "jumps" ? "" : end > start ? duration(end - start) : "1 sample";
    const detail = size === null ? "" : angle(size, degrees) + (isLock(event) ? " from gimbal lock" : kind === "tilt" ? " at the peak" : "");
    return html("tr", "", ...[link, KINDS[kind], length, detail, name].map((cell) => html("td", "", cell)));
  };
  // An age changes in place, so that its row stays. The first stamp may lie a little before a recording's start.
  fill(body, events.map((event) => [event, degrees]), row, ([event]) => nameOf(event)).forEach((tr, place) => {
    const { start } = events[place];
    setText(tr.firstChild.firstChild, isReport ? startText(Math.max(start, 0)) : `${Math.max(Math.round(view.now - start), 0)} s ago`);
  });
}
