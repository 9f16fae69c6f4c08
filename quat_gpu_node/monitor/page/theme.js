// Light or dark: the system's choice, until the button is pressed.

import { byId } from "dom";

/** Gives a function from a colour's name in theme.css to its value, for the canvases. */
export function followTheme(onChange) {
  const root = document.documentElement, system = matchMedia("(prefers-color-scheme: dark)");
  let colours;
  const use = (dark) => {
    root.classList.toggle("dark", dark);
    colours = {};
    onChange();
  };
  system.onchange = () => use(system.matches);
  byId("theme").onclick = () => use(!root.classList.contains("dark"));
  use(system.matches);
  return (name) => (colours[name] ??= getComputedStyle(root).getPropertyValue(`--${name}`));
}
