// Saving a chart as a file: SVG for a paper, PNG for a ticket. Both are in the light theme.

import { chartPicture } from "chart";
import { html } from "dom";

const WIDTH = 720, HEIGHT = 360, PNG_SCALE = 3;

/** Two buttons. `chart()` gives what to draw. */
export function saveButtons(chart, theme) {
  const button = (format) => Object.assign(html("button", "", format.toUpperCase()), {
    value: format,
    title: `Save this plot as ${format.toUpperCase()}`,
    onclick: () => save(chart(), format, theme),
  });
  return html("span", "save", button("png"), button("svg"));
}

async function save(chart, format, theme) {
  const height = chart.scale === "equal" ? WIDTH : HEIGHT;
  const picture = theme.inLight((ink) => chartPicture(chart, WIDTH, height, ink));
  let href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(picture))}`;
  if (format === "png") {
    const image = Object.assign(new Image(), { src: href });
    const canvas = Object.assign(html("canvas"), { width: WIDTH * PNG_SCALE, height: height * PNG_SCALE });
    await image.decode();
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    href = canvas.toDataURL();
  }
  const name = chart.title.match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "plot";
  Object.assign(html("a"), { href, download: `${name}.${format}` }).click();
}
