// Keeping a view fed from the server. Each update is asked for, so a slow page is never flooded.

import { Trace } from "trace";

const MS_BETWEEN_UPDATES = 20, MS_BETWEEN_QUIET_UPDATES = 100, MS_BETWEEN_IDLE_UPDATES = 500, TIMEOUT_MS = 10_000;
const MS_TO_SEEM_CUT_OFF = 1000;
const SAMPLES_TO_SETTLE = 100, MS_BETWEEN_EVENTS = 1000;
const LIVE_EVIDENCE = ["vectors", "comparisons"];

export class Link {
  #view;
  #askedAt = null;
  #failed = false;
  #settled = null;
  /** The chosen stream's time, less this page's clock. */
  #offset = 0;
  #rowsCameAt = 0;
  #eventsCameAt = 0;

  constructor(view) {
    this.#view = view;
    this.#poll();
  }

  /** Milliseconds between updates. The longer no row has come, the less work the page makes. */
  get period() {
    const quiet = performance.now() - this.#rowsCameAt;
    return Math.min(Math.max(quiet / 2, MS_BETWEEN_UPDATES), MS_BETWEEN_QUIET_UPDATES);
  }

  /** Move the live edge, and notice a server that has stopped answering. */
  tick() {
    const view = this.#view, now = performance.now();
    const connected = !this.#failed && now - (this.#askedAt ?? now) < MS_TO_SEEM_CUT_OFF;
    view.changed ||= connected !== view.connected;
    view.connected = connected;
    if (view.isLive && connected) view.now = Math.min(this.#offset + now / 1000, view.stream?.horizon ?? Infinity);
  }

  async #poll() {
    for (;;) {
      const began = (this.#askedAt = performance.now()), query = this.#query();
      const scene = await fetch(`scene?${query}`, { signal: AbortSignal.timeout(TIMEOUT_MS) })
        .then((response) => response.json())
        .catch(() => null);
      this.#askedAt = null;
      this.#failed = !scene;
      if (scene) this.#take(scene, query);
      const period = scene && !document.hidden ? this.period : MS_BETWEEN_IDLE_UPDATES;
      await new Promise((resume) => setTimeout(resume, began + period - performance.now()));
    }
  }

  /** The next row of each trace in use. While paused, what is held must not be pushed out by new rows. */
  #query() {
    const { scene, shown, stream, traces, paused, now, afterUpdate } = this.#view;
    const query = new URLSearchParams({ run: scene.run ?? "", ...(stream && { chosen: stream.id }) });
    const ask = (key, trace) => (paused && trace?.fetchedFor >= now) || query.set(key, trace?.next ?? 0);
    for (const { id } of shown) ask(id, traces.get(id)?.angles);
    for (const kind of stream ? LIVE_EVIDENCE : []) ask(kind, traces.get(stream.id)?.[kind]);
    const isNew = shown.some(({ id }) => !traces.has(id));
    if (paused || afterUpdate || isNew || performance.now() - this.#eventsCameAt > MS_BETWEEN_EVENTS) query.set("events", 1);
    return query;
  }

  #take(scene, query) {
    const view = this.#view, before = view.scene;
    if (scene.run !== before.run) Object.assign(view, { traces: new Map(), paused: false, pinned: false });
    view.scene = scene;
    for (const id of view.traces.keys()) if (!scene.streams.some((s) => s.id === id)) view.traces.delete(id);
    if (scene.run !== query.get("run")) return;
    for (const stream of scene.streams) {
      for (const [kind, packed] of Object.entries({ ...(query.has(stream.id) && { angles: stream }), ...stream.evidence })) {
        if (!view.traces.has(stream.id)) view.traces.set(stream.id, {});
        (view.traces.get(stream.id)[kind] ??= new Trace(kind)).append(packed).fetchedFor = view.now;
        if (packed.rows) [view.changed, this.#rowsCameAt] = [true, performance.now()];
      }
      if (stream.events) [view.traces.get(stream.id).angles.events, this.#eventsCameAt] = [stream.events, performance.now()];
    }
    // A new source, such as a node in place of the monitor's own pipeline, may not have the stream settled on.
    if (!view.stream && view.chosen === this.#settled && scene.source !== before.source) view.chosen = null;
    // Stay on a stream that has shown something for a while, whatever turns up later.
    if (!view.chosen && view.stream?.has_orientation && (view.paused || view.stream.samples >= SAMPLES_TO_SETTLE)) {
      view.chosen = this.#settled = view.stream.name;
    }
    if (view.trace && query.has(view.stream.id)) {
      // Updates come unevenly, and the plots should scroll evenly.
      const error = view.trace.end + view.stream.age - performance.now() / 1000 - this.#offset;
      this.#offset += Math.abs(error) > 0.5 ? error : error / 10;
      const then = view.afterUpdate;
      if (!then || !view.stream.events) return;
      view.afterUpdate = null;
      this.tick();
      then();
      view.changed = true;
    }
  }
}
