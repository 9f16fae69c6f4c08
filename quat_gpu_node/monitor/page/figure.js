// The words beside a plot: its title, and the value of each line at the moment shown.

import { fill, html, setText } from "dom";
import { inUnit } from "units";

export class Figure {
  #parts = [html("h2"), html("strong"), html("small"), html("p", "others")];
  element = html("div", "figure", ...this.#parts);

  /** A line with a `badge` is a stream's, and the first of those is shown large. */
  draw(view, { title, hint = "", accent = "", unit, lines }) {
    const [heading, large, small, list] = this.#parts, hasLarge = !lines.length || Boolean(lines[0].badge);
    const values = lines.map((line) => inUnit(view.valueAt(line), unit)), others = lines.slice(+hasLarge);
    const classes = `figure ${accent} ${hasLarge ? "" : "listed"}`;
    if (this.element.className !== classes) this.element.className = classes;
    setText(heading, title);
    setText(large, hasLarge ? values[0] ?? "–" : "");
    setText(small, hint);
    fill(list, others.map(({ label, badge, colour }) => [label, badge ?? label, colour]), ([label, badge, colour]) =>
      Object.assign(html("span", "", html("b", colour, badge), html("span")), { title: label }));
    others.forEach((_, place) => setText(list.children[place].lastChild, values[place + hasLarge]));
  }
}
