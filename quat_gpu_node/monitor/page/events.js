// The list of what happened to the streams shown: locks, tilts, gaps, jumps and runs without an orientation.

import { byId, fill, html, setText } from "dom";
import { LOCKED, NEAR, TILTED, UNUSABLE } from "trace";
import { angle, duration, startText } from "units";

/** Of each kind and stream, as in digest.py. */
const MOST_EVENTS = 100;
const MS_BETWEEN_LIVE_LISTS = 1000, MOST_WHILE_LIVE = 12;
/** By the code of the finding that counts them. */
const KINDS = {
  gimbal_lock: "gimbal lock",
  near_lock: "near gimbal lock",
  tilt: "over the tilt limit",
  invalid: "no orientation",
  no_orientation: "no orientation",
  gaps: "gap",
  jumps: "jump",
};

const found = new WeakMap();

/** Jumps come with the scene. So do a report's locks, since they were found before its rows were thinned. */
function eventsOf(view, stream) {
  const trace = view.traces.get(stream.id), known = found.get(trace), ms = performance.now();
  if (!trace?.length) return [];
  if (known && ((known.next === trace.next && known.jump === trace.jumps.at(-1)?.[0]) || ms - known.ms < MS_BETWEEN_LIVE_LISTS)) return known.events;
  const of = (kind, spans) => spans.slice(-MOST_EVENTS).map(([start, end, size]) => ({ kind, start, end, size }));
  // As in the findings, a gap does not end an episode.
  const marked = (mask) => trace.spans(mask, trace.start, trace.end, 0, true);
  const episodes = (locked) =>
    stream.episodes.filter((e) => e.locked === locked).map((e) => [e.start, e.start + e.seconds, e.margin]);
  const { middle, midway } = stream.angles;
  const margin = (span) => Math.PI / 2 - Math.abs(trace.sample(trace.farthest(middle, midway, ...span)).rpy[middle] - midway);
  const locks = (mask) => marked(mask).slice(-MOST_EVENTS).map((span) => [...span, margin(span)]);
  const events = [
    ...of(KINDS.gimbal_lock, view.isReport ? episodes(true) : locks(LOCKED)),
    ...of(KINDS.near_lock, view.isReport ? episodes(false) : locks(NEAR)),
    ...of(KINDS.tilt, marked(TILTED)),
    ...of(KINDS.invalid, marked(UNUSABLE)),
    ...of(KINDS.gaps, trace.gaps(trace.start, trace.end)),
    ...of(KINDS.jumps, trace.jumps.map(([time, size]) => [time, time, size])),
  ];
  found.set(trace, { events, ms, next: trace.next, jump: trace.jumps.at(-1)?.[0] });
  return events;
}

function goTo(view, id, { kind, start, end }) {
  view.choose(id);
  view.visit(start, end);
  const { middle, midway } = view.stream.angles, isLock = [KINDS.gimbal_lock, KINDS.near_lock].includes(kind);
  view.pin(isLock ? view.trace.time[view.trace.farthest(middle, midway, start, end)] : (start + end) / 2);
  byId("angles").scrollIntoView({ block: "nearest" });
}

/** What a click on a finding does: it goes to the event that the finding names. Null if there is none. */
export function followFinding(view, { stream: id, code, at }) {
  const stream = view.scene.streams.find((s) => s.id === id);
  if (!stream || (at === null && !KINDS[code])) return null;
  const alike = () => eventsOf(view, view.scene.streams.find((s) => s.id === id)).filter(({ kind }) => kind === KINDS[code]);
  if (view.isReport) {
    const distance = ({ start, size }) => (at === null ? size ?? 0 : Math.abs(start - at));
    const nearest = alike().sort((a, b) => distance(a) - distance(b))[0];
    const event = at === null || (nearest && distance(nearest) < 0.1) ? nearest : { start: at, end: at };
    return event ? () => goTo(view, id, event) : null;
  }
  // The page has no new rows of a stream that is not shown, nor of any while it is paused.
  return () => {
    view.choose(id);
    view.paused = view.pinned = false;
    view.afterUpdate = () => {
      found.delete(view.trace);
      const latest = view.stream.id === id && alike().at(-1);
      if (latest) goTo(view, id, latest);
    };
  };
}

let listedMs = -Infinity;

/** While the plots scroll, only the latest are listed, and seldom: a long table would slow them. */
export function drawEvents(view) {
  if (view.isLive && performance.now() - listedMs < MS_BETWEEN_LIVE_LISTS) return;
  listedMs = performance.now();
  const { isReport, degrees } = view, order = isReport ? 1 : -1;
  const events = view.shown
    .flatMap((stream) => eventsOf(view, stream).map((event) => ({ ...event, id: stream.id, name: stream.name })))
    .sort((a, b) => order * (a.start - b.start))
    .slice(0, view.isLive ? MOST_WHILE_LIVE : Infinity);
  byId("episodes").hidden = !events.length;
  const [most, remark] = view.isLive ? [MOST_WHILE_LIVE, "(pause to see more)"] : [MOST_EVENTS, `(at most ${MOST_EVENTS} of each kind)`];
  setText(byId("only-latest"), events.length >= most ? remark : "");
  // The first stamp may lie a little before the recording's start.
  const when = (start) => (isReport ? startText(Math.max(start, 0)) : `${Math.max(Math.round(view.now - start), 0)} s ago`);
  fill(byId("episodes").querySelector("tbody"), events.map((event) => [event, when(event.start), degrees]), ([event, time]) => {
    const { id, name, kind, start, end, size } = event;
    const link = Object.assign(html("button", "link", time), { onclick: () => goTo(view, id, event) });
    const length = kind === KINDS.jumps ? "" : end > start ? duration(end - start) : "1 sample";
    const detail = size === undefined ? "" : `${angle(size, degrees)}${kind === KINDS.jumps ? "" : " from gimbal lock"}`;
    return html("tr", "", ...[link, kind, length, detail, name].map((cell) => html("td", "", cell)));
  });
}
