// The view in the URL's fragment, so that it survives a reload and can be sent to someone.

/** Browsers refuse to change the address many times a second. */
const MS_BETWEEN_WRITES = 400;

export function keepInAddress(view) {
  read(view);
  addEventListener("hashchange", () => read(view));
  let written = fragment(view);
  const write = () => {
    if (written !== (written = fragment(view))) history.replaceState(null, "", `#${written}`);
  };
  setInterval(write, MS_BETWEEN_WRITES);
  for (const type of ["click", "change"]) addEventListener(type, write);
}

function fragment(view) {
  const { chosen, plots, unit, theme, bearing, overlaid, isReport, paused } = view, seconds = (time) => `${+time.toFixed(6)}`;
  const parts = [
    ["stream", chosen],
    ...[...overlaid].map((name) => ["overlay", name]),
    ["plots", plots],
    ["unit", unit],
    ["theme", theme],
    ["dial", bearing && "compass"],
    ["span", seconds(view.span)],
    ["run", !isReport && paused && view.scene.run],
    ["now", !isReport && paused && seconds(view.now)],
    ["from", paused && seconds(view.start)],
    ["at", paused && view.pinned && seconds(view.cursor)],
  ];
  return `${new URLSearchParams(parts.filter(([, value]) => value))}`.replaceAll("%2F", "/");
}

function read(view) {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!`${given}`) return;
  const [span, now, from, at] = ["span", "now", "from", "at"].map((name) => parseFloat(given.get(name)));
  Object.assign(view, {
    chosen: given.get("stream"),
    overlaid: new Set(given.getAll("overlay")),
    plots: given.get("plots"),
    unit: given.get("unit"),
    theme: given.get("theme"),
    bearing: given.get("dial") === "compass",
    changed: true,
  });
  const restore = () => {
    const start = Number.isFinite(from) ? from : Number.isFinite(at) ? at - span / 2 : view.start;
    if (Number.isFinite(at)) view.pin(at);
    else view.pinned = false;
    if (Number.isFinite(span)) view.frame(start, start + span);
  };
  if (view.isReport) return restore();
  if (Number.isFinite(span)) view.frame(view.start, view.start + span);
  if (!Number.isFinite(now + from + span)) return;
  view.paused = false;
  view.afterUpdate = () => {
    const needed = Number.isFinite(at) ? at : from + span;
    if (given.get("run") !== view.scene.run || needed < view.limits[0]) {
      view.notice = "The monitor no longer has the samples of this link, so this is the present.";
      return;
    }
    Object.assign(view, { paused: true, now, cursor: now });
    restore();
  };
}
