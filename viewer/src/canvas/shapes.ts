// The SVG for boxes and edges. All that depends on the state is left to marks.ts.
import { svg } from "../dom";
import { formatBytes, formatType } from "../format";
import {
  HEADER_HEIGHT,
  LABEL_HEIGHT,
  mainTensor,
  PADDING,
  ROW_HEIGHT,
  type Row,
  textWidth,
  TOGGLE_WIDTH,
} from "../layout/cards";
import type { Point } from "../layout/geometry";
import type { Box, Edge } from "../layout/scene";
import { at, clamp } from "../lists";
import { bytesOf, holdsSizes, labelOf, type Tensor } from "../model/model";
import type { Item } from "../outline/item";

const RADIUS = 6;
const BASELINE = 17.5;

function translation({ x, y }: Point): string {
  return `translate(${x.toFixed(1)} ${y.toFixed(1)})`;
}

/** Frames alternate between two backgrounds. What lies on one needs to know which. */
function isShaded(frame: Item | undefined): boolean {
  return frame !== undefined && [...frame.ancestors()].length % 2 === 1;
}

function toggle({ item }: Box): SVGElement {
  const arrow = item.isOpen ? "M10 11.5l4 4l4-4" : "M12.5 9l4 4l-4 4";
  return svg(
    "g",
    { class: "toggle" },
    svg("rect", { width: 26, height: HEADER_HEIGHT }),
    svg("path", { d: arrow }),
  );
}

function heading(box: Box): SVGElement[] {
  const { title, note } = box.card;
  const left = PADDING + (box.item.canOpen ? TOGGLE_WIDTH - 4 : 0);
  const isAlone = !note && !box.item.canOpen;
  const x =
    isAlone && box.card.rows.length === 0 ? (box.width - textWidth(title, "title")) / 2 : left;
  const noteX = box.item.isOpen
    ? x + textWidth(title, "title") + PADDING
    : box.width - PADDING - textWidth(note, "small");
  return [
    svg("text", { class: "title", x, y: BASELINE }, title),
    ...(note ? [svg("text", { class: "note", x: noteX, y: BASELINE }, note)] : []),
  ];
}

function row({ role, text, weight }: Row, index: number, width: number): SVGElement {
  const y = HEADER_HEIGHT + (index + 1) * ROW_HEIGHT - 2;
  return svg(
    "g",
    { class: "row", "data-change": weight?.delta?.change, "data-non-finite": weight?.hasNonFinite },
    svg("text", { class: "role", x: PADDING, y }, role),
    svg("text", { x: width - PADDING, y, "text-anchor": "end" }, text),
  );
}

/** A closed group shows what it is made of, as a strip in the colours of the families. */
function familyStrip({ item, width }: Box): SVGElement {
  const families = [...item.families].sort(([a], [b]) => (a < b ? -1 : 1));
  let x = PADDING;
  const parts = families.map(([family, count]) => {
    const part = ((width - 2 * PADDING) * count) / item.totals.nodes;
    x += part;
    return svg("rect", {
      "data-family": family,
      x: x - part,
      y: HEADER_HEIGHT - 2,
      width: part,
      height: 3,
    });
  });
  return svg("g", { class: "strip" }, ...parts);
}

/** Counts of faults and of differences, in a row over the top right corner. */
function badges({ item, width }: Box): SVGElement[] {
  const { errors, warnings, added, removed, changed } = item.totals;
  const hides = item.canOpen && !item.isOpen;
  const own = (isError: boolean): number =>
    item.node?.faults.filter((f) => f.isError === isError).length ?? 0;
  const counts: [kind: string, sign: string, count: number][] = [
    ["error", "!", hides ? errors : own(true)],
    ["warning", "!", hides ? warnings : own(false)],
    ["changed", "~", hides ? changed : Number(item.change === "changed")],
    ["removed", "−", hides ? removed : Number(item.change === "removed")],
    ["added", "+", hides ? added : Number(item.change === "added")],
  ];
  let right = width + 6;
  return counts
    .filter(([, , count]) => count > 0)
    .map(([kind, sign, count]) => {
      const text = hides ? `${sign}${count}` : sign;
      const size = Math.max(16, textWidth(text, "small") + 10);
      right -= size + 2;
      return svg(
        "g",
        { class: `badge ${kind}` },
        svg("rect", { x: right, y: -9, width: size, height: 16, rx: 8 }),
        svg("text", { x: right + size / 2, y: 2.7, "text-anchor": "middle" }, text),
      );
    });
}

function classOf(item: Item): string {
  if (item.isOpen) return "frame";
  if (item.tensor) return "port";
  return item.canOpen ? "group" : "node";
}

export function nameOf(item: Item): string {
  return item.node ? labelOf(item.node) : item.title;
}

export function drawBox(box: Box): SVGGElement {
  const { item, card, width, height } = box;
  const kind = classOf(item);
  const rx = kind === "port" ? height / 2 : kind === "frame" ? 10 : RADIUS;
  const header =
    card.rows.length === 0
      ? svg("rect", { class: "header", width, height, rx })
      : svg("path", {
          class: "header",
          d: `M0 ${HEADER_HEIGHT}V${rx}q0 -${rx} ${rx} -${rx}H${width - rx}q${rx} 0 ${rx} ${rx}V${HEADER_HEIGHT}z`,
        });
  return svg(
    "g",
    {
      class: `box ${kind}`,
      transform: translation(box),
      "data-name": nameOf(item),
      "data-family": item.node?.family,
      "data-change": item.change,
      "data-shaded": item.isOpen && isShaded(item),
    },
    kind !== "frame" && svg("title", {}, nameOf(item)),
    kind === "group" && svg("rect", { class: "stack", x: 3, y: 3, width, height, rx }),
    svg("rect", { class: "body", width, height, rx }),
    (kind === "node" || kind === "group") && header,
    kind === "group" && familyStrip(box),
    svg("rect", { class: "border", width, height, rx }),
    ...(kind === "frame" ? [] : heading(box)),
    item.canOpen && toggle(box),
    ...card.rows.map((line, index) => row(line, index, width)),
    ...badges(box),
  );
}

/** A box's heat as a number: in a group's line of text, or on a tag at a node's corner. */
export function drawFigure({ item, width, height }: Box, text: string): SVGGElement {
  if (item.canOpen) {
    const y = HEADER_HEIGHT + ROW_HEIGHT - 2;
    return svg(
      "g",
      { class: "figure" },
      svg("text", { x: width - PADDING, y, "text-anchor": "end" }, text),
    );
  }
  return svg(
    "g",
    { class: "figure", transform: translation({ x: width - 8, y: height - 4 }) },
    svg("rect", { width: textWidth(text, "small") + 14, height: 15, rx: 7.5 }),
    svg("text", { x: 6, y: 11.2 }, text),
  );
}

/** A frame lies below the edges, but its heading above them. */
export function drawFrameHeading(box: Box): SVGGElement {
  const width = box.card.width - TOGGLE_WIDTH - 2 * PADDING + 6;
  const backing = svg("rect", { x: TOGGLE_WIDTH + PADDING - 8, y: 5, width, height: 17, rx: 4 });
  return svg(
    "g",
    { class: "heading", "data-shaded": isShaded(box.item), transform: translation(box) },
    backing,
    ...heading(box),
  );
}

/** It leaves and reaches each point vertically. */
function curve(points: Point[]): string {
  const text = (x: number, y: number): string => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const steps = points.map(({ x, y }, index) => {
    const from = points[index - 1];
    if (!from) return `M${text(x, y)}`;
    const middle = (from.y + y) / 2;
    return from.x === x
      ? `L${text(x, y)}`
      : `C${text(from.x, middle)} ${text(x, middle)} ${text(x, y)}`;
  });
  return steps.join("");
}

function describe(tensor: Tensor): string {
  const size = tensor.bytes === undefined ? "" : `, ${formatBytes(tensor.bytes)}`;
  return `${tensor.name}\n${formatType(tensor)}${size}`;
}

/** The line's cross-section, and not its width, is in proportion to the bytes. */
export function drawEdge(edge: Edge, mostBytes: number): SVGGElement {
  const thickness = 1 + 5 * Math.sqrt(clamp(bytesOf(edge.tensors) / mostBytes, 0, 1));
  const [length, half] = [5 + thickness * 0.6, 2.6 + thickness * 0.6];
  const shortenedPaths = edge.paths.map((path) => {
    const end = at(path, -1);
    if (!edge.hasArrow) return path;
    return [
      ...path.filter(({ y }, i) => i === 0 || Math.abs(y - end.y) > length),
      { x: end.x, y: end.y - length + 1 },
    ];
  });
  const d = shortenedPaths.map(curve).join("");
  const tips = edge.paths.map(
    (path) => `${curve(path.slice(-1))}l${-half} ${-length}h${2 * half}z`,
  );
  const main = mainTensor(edge.tensors);
  return svg(
    "g",
    {
      class: edge.tensors.every(holdsSizes) ? "edge sizes" : "edge",
      "data-name": main?.name,
      "data-change": main?.producer?.delta?.change ?? edge.to?.node?.delta?.change,
    },
    svg("title", {}, edge.tensors.slice(0, 8).map(describe).join("\n")),
    svg("path", { class: "target", d }),
    svg("path", { class: "line", d, "stroke-width": thickness.toFixed(1) }),
    edge.hasArrow && svg("path", { class: "tip", d: tips.join("") }),
  );
}

export function drawLabel({ label, tensors, from }: Edge): SVGGElement | undefined {
  if (!label) return undefined;
  const width = textWidth(label.text, "small") + 8;
  return svg(
    "g",
    {
      class: "label",
      "data-shaded": isShaded(from?.parent),
      "data-name": mainTensor(tensors)?.name,
      transform: translation(label),
    },
    svg("rect", { x: -width / 2, y: -LABEL_HEIGHT / 2, width, height: LABEL_HEIGHT, rx: 4 }),
    svg("text", { y: 3.7, "text-anchor": "middle" }, label.text),
  );
}
