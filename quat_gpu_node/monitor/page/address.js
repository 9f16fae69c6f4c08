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
  const { chosen, unit, theme, bearing, overlaid, isReport, paused } = view, seconds = (time) => `${+time.toFixed(6)}`;
  const parts = [
    ["stream", chosen],
    ...[...overlaid].map((name) => ["overlay", name]),
    ["unit", unit],
    ["theme", theme],
    ["dial", bearing && "compass"],
    ["span", seconds(view.span)],
    ["from", isReport && paused && seconds(view.start)],
    ["at", isReport && paused && view.pinned && seconds(view.cursor)],
  ];
  return `${new URLSearchParams(parts.filter(([, value]) => value))}`.replaceAll("%2F", "/");
}

function read(view) {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!`${given}`) return;
  const [span, from, at] = ["span", "from", "at"].map((name) => parseFloat(given.get(name)));
  Object.assign(view, {
    chosen: given.get("stream"),
    overlaid: new Set(given.getAll("overlay")),
    unit: given.get("unit"),
    theme: given.get("theme"),
    bearing: given.get("dial") === "compass",
    changed: true,
  });
  const start = Number.isFinite(from) ? from : view.start;
  if (Number.isFinite(span)) view.frame(start, start + span);
  if (view.isReport && Number.isFinite(at)) view.pin(at);
}
