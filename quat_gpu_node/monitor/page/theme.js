// Light or dark: the system's choice, until the button is pressed. Paper is always light.

import { byId } from "dom";

export class Theme {
  #system = matchMedia("(prefers-color-scheme: dark)");
  #root = document.documentElement;
  #colours = {};

  constructor(view) {
    this.#system.onchange = () => (view.changed = true);
    byId("theme").onclick = () => (view.theme = this.#root.classList.contains("dark") ? "light" : "dark");
  }

  use(name) {
    const dark = name ? name === "dark" : this.#system.matches;
    if (dark !== this.#root.classList.contains("dark")) this.#colours = {};
    this.#root.classList.toggle("dark", dark);
  }

  /** What `draw(ink)` gives in the light theme. */
  inLight(draw) {
    const before = this.#root.classList.contains("dark") ? "dark" : "light";
    this.use("light");
    const drawn = draw(this.ink);
    this.use(before);
    return drawn;
  }

  /** The value of a colour of theme.css, for the canvases. */
  ink = (name) => (this.#colours[name] ??= getComputedStyle(this.#root).getPropertyValue(`--${name}`));
}
