import { html, svg, themeColor } from "../dom";
import { FONT_FAMILY } from "../layout/cards";
import { grown } from "../layout/geometry";
import type { State } from "../state";
import { Drawing } from "./drawing";

const SHAPE_STYLES = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "opacity",
];
const TEXT_STYLES = ["fill", "opacity", "font-size", "font-weight"];

/** Editors know little CSS, so each shape gets its looks as plain attributes. */
function inlineStyles(picture: SVGSVGElement): void {
  for (const unseen of picture.querySelectorAll(".target, .toggle rect")) unseen.remove();
  // All are read before any is written, since each write makes the browser compute them anew.
  const looks = [...picture.querySelectorAll("rect, path, text")].map((shape) => {
    const style = getComputedStyle(shape);
    const names = shape.tagName === "text" ? TEXT_STYLES : SHAPE_STYLES;
    return { shape, values: names.map((name) => [name, style.getPropertyValue(name)] as const) };
  });
  picture.remove();
  for (const { shape, values } of looks) {
    for (const [name, value] of values) shape.setAttribute(name, value);
  }
  for (const styled of picture.querySelectorAll("[style]")) styled.removeAttribute("style");
}

/** Saves the whole scene as it looks now. */
export function exportSvg(state: State): void {
  const area = grown(state.scene.bounds, 24);
  const drawing = new Drawing(state);
  drawing.show(area);
  const { x, y, width, height } = area;
  const picture = svg(
    "svg",
    { viewBox: `${x} ${y} ${width} ${height}`, width, height, "font-family": FONT_FAMILY },
    drawing.element,
  );
  const holder = document.body.appendChild(html("div", { hidden: true }, picture));
  inlineStyles(picture);
  holder.remove();
  picture.prepend(svg("rect", { x, y, width, height, fill: themeColor("canvas") }));

  const file = new Blob([new XMLSerializer().serializeToString(picture)], {
    type: "image/svg+xml",
  });
  const href = URL.createObjectURL(file);
  html("a", { href, download: `${state.model.data.title.replace(/\.onnx$/, "")}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
