// Lays out one open item. Its open children are laid out first and then count as large boxes, so
// dagre only ever sees one level, and opening a group never rearranges the inside of another.
import { at, entry, sum, unique } from "../lists";
import { holdsSizes, type Tensor } from "../model/model";
import type { Item } from "../outline/item";
import type { Hop, Outline } from "../outline/outline";
import { type Card, cardOf, edgeLabel, HEADER_HEIGHT, LABEL_HEIGHT, textWidth } from "./cards";
import { boundsOf, moved, type Point, type Rect, type Size } from "./geometry";
import { type Connection, type Layers, layOutLayers } from "./layers";

const MARGIN = 16;
/** More tensors than this between two items are drawn as one edge. */
const MOST_LANES = 5;
const LANE_SPACING = 9;

/** An edge, as far as it runs within one frame. */
export interface Link {
  tensors: Tensor[];
  from: Item | undefined;
  to: Item | undefined;
  /** One for each of the places where its tensors leave and enter open items. */
  paths: Point[][];
  /** Whether it ends at the node that reads it, or at a closed group. */
  hasArrow: boolean;
  label: (Point & { text: string }) | undefined;
}

/** A laid-out item. Positions are relative to its top left corner. */
export interface Frame extends Size {
  item: Item;
  card: Card;
  children: (Point & { frame: Frame })[];
  links: Link[];
  /** Where tensors cross its top and its bottom. */
  entries: Map<Tensor, number>;
  exits: Map<Tensor, number>;
}

/** One of the parallel edges of a hop. */
interface Lane {
  hop: Hop;
  tensors: Tensor[];
  text: string;
  labelWidth: number;
}

function lanesOf(hop: Hop, isLabelled: (tensor: Tensor) => boolean): Lane[] {
  const all = [...hop.tensors];
  const bundles = all.length > MOST_LANES ? [all] : all.map((tensor) => [tensor]);
  return bundles.map((tensors) => {
    const text = tensors.filter(isLabelled).length > 0 ? edgeLabel(tensors) : "";
    return { hop, tensors, text, labelWidth: text ? textWidth(text, "small") + 8 : LANE_SPACING };
  });
}

/** A tensor is labelled on its shortest edge, and again on those that skip far. */
function labelledLanes(hops: Hop[], indexOf: (item: Item) => number): Lane[][] {
  const nearest = new Map<Tensor, number>();
  for (const { to, tensors } of hops) {
    if (!to) continue;
    for (const tensor of tensors)
      nearest.set(tensor, Math.min(nearest.get(tensor) ?? Infinity, indexOf(to)));
  }
  return hops.map((hop) =>
    lanesOf(hop, (tensor) => {
      if (!hop.from || !hop.to || hop.from.kind === "input" || hop.to.kind === "output")
        return false;
      const beyond = indexOf(hop.to) - (nearest.get(tensor) ?? 0);
      return beyond === 0 || (beyond > 4 && !holdsSizes(tensor));
    }),
  );
}

/** A lane with its way between the layers of its ends. */
interface Way extends Lane {
  points: Point[];
  label: Point | undefined;
}

function spread(lanes: Lane[], { points, label }: Layers["routes"][number]): Way[] {
  let left = -sum(lanes, (lane) => lane.labelWidth) / 2;
  return lanes.map((lane, index) => {
    const atLabel = { x: left + lane.labelWidth / 2, y: 0 };
    const elsewhere = { x: (index - (lanes.length - 1) / 2) * LANE_SPACING, y: 0 };
    left += lane.labelWidth;
    return {
      ...lane,
      points: points.map((point) => moved(point, point.y === label?.y ? atLabel : elsewhere)),
      label: label && moved(label, atLabel),
    };
  });
}

/** Where each tensor crosses the frame: above the middle one of the ways that it takes. */
function portsOf(ways: Way[], end: 0 | -1): Map<Tensor, number> {
  const places = new Map<Tensor, number[]>();
  for (const { tensors, points } of ways) {
    for (const tensor of tensors) entry(places, tensor, () => []).push(points.at(end)?.x ?? 0);
  }
  return new Map(
    [...places].map(([tensor, xs]) => [
      tensor,
      at(
        xs.sort((a, b) => a - b),
        xs.length >> 1,
      ),
    ]),
  );
}

/** Edges meet a card on the side from which they come, and keep clear of its corners. */
function attachment(box: Rect, toward: number): number {
  const [center, reach] = [box.x + box.width / 2, Math.max(0, box.width / 2 - 14)];
  return center + reach * Math.tanh((toward - center) / (2 * reach + 1));
}

/**
 * Edges go straight from the frame to the layers of `above` and `below`, so no box may lie beyond
 * those. This gives unseen connections that pull in the boxes which do.
 */
function tiesToEnds(
  { boxes }: Layers,
  connections: Connection[],
  above: number,
  below: number,
): Connection[] {
  const sources = new Set(connections.map(({ from }) => from));
  const targets = new Set(connections.map(({ to }) => to));
  const tie = { weight: 1, label: { width: 1, height: 1 } };
  return boxes
    .slice(0, above)
    .flatMap(({ top }, index) => [
      ...(sources.has(above) && !targets.has(index) && top <= at(boxes, above).top
        ? [{ ...tie, from: above, to: index }]
        : []),
      ...(targets.has(below) && !sources.has(index) && top >= at(boxes, below).top
        ? [{ ...tie, from: index, to: below }]
        : []),
    ]);
}

function arrange(
  item: Item,
  frames: Frame[],
  hops: Hop[],
): { boxes: Layers["boxes"]; ways: Way[] } {
  const indices = new Map(item.children.map((child, index) => [child, index]));
  const indexOf = (child: Item): number => indices.get(child) ?? 0;
  const lanes = labelledLanes(hops, indexOf);
  // Two more boxes stand for all that is above the frame, and all that is below.
  const [above, below] = [frames.length, frames.length + 1];
  const sizes = frames.map(({ width, height }) => ({ width, height }));
  if (item.parent) sizes.push({ width: 1, height: 1 }, { width: 1, height: 1 });
  const connections = hops.map(({ from, to, tensors }, index) => ({
    from: from ? indexOf(from) : above,
    to: to ? indexOf(to) : below,
    weight: [...tensors].every(holdsSizes) ? 1 : 4,
    label: {
      width: sum(at(lanes, index), (lane) => lane.labelWidth),
      height: at(lanes, index).some((lane) => lane.text) ? LABEL_HEIGHT : 1,
    },
  }));
  let layers = layOutLayers(sizes, connections);
  const ties = item.parent ? tiesToEnds(layers, connections, above, below) : [];
  if (ties.length > 0) layers = layOutLayers(sizes, [...connections, ...ties]);
  const [boxes, routes] = [layers.boxes, layers.routes.slice(0, hops.length)];
  return {
    boxes: boxes.slice(0, frames.length),
    ways: routes.flatMap((route, index) => spread(at(lanes, index), route)),
  };
}

export function layOutFrame(outline: Outline, item: Item): Frame {
  const card = cardOf(item);
  const frame: Frame = {
    item,
    card,
    width: card.width,
    height: card.height,
    children: [],
    links: [],
    entries: new Map(),
    exits: new Map(),
  };
  if (!item.isOpen) return frame;

  const frames = item.children.map((child) => layOutFrame(outline, child));
  const { boxes, ways } = arrange(item, frames, outline.hopsIn(item));
  const labels = ways.flatMap(({ label, labelWidth }) =>
    label ? [{ x: label.x - labelWidth / 2, y: label.y, width: labelWidth }] : [],
  );
  const bounds = boundsOf([...boxes, ...labels, ...ways.flatMap((way) => way.points)]);
  const top = item.parent ? HEADER_HEIGHT + MARGIN / 2 : 0;
  frame.width = Math.max(card.width, bounds.width + 2 * MARGIN);
  frame.height = top + bounds.height + MARGIN;
  const shift = { x: (frame.width - bounds.width) / 2 - bounds.x, y: top - bounds.y };

  const placed = new Map(
    boxes.map((box, index) => {
      const inner = at(frames, index);
      return [
        inner.item,
        {
          ...moved(box, shift),
          top: box.top + shift.y,
          bottom: box.bottom + shift.y,
          frame: inner,
        },
      ];
    }),
  );
  for (const way of ways) {
    way.points = way.points.map((point) => moved(point, shift));
    way.label &&= moved(way.label, shift);
  }
  frame.children = [...placed.values()];
  frame.entries = portsOf(
    ways.filter((way) => !way.hop.from),
    0,
  );
  frame.exits = portsOf(
    ways.filter((way) => !way.hop.to),
    -1,
  );
  frame.links = ways.map((way) => {
    const { from, to } = way.hop;
    return linkOf(way, frame, from && placed.get(from), to && placed.get(to));
  });
  return frame;
}

type Placed = Layers["boxes"][number] & { frame: Frame };

/** Joins a way to its ends: a child's port if it is open, its card, or the port of the frame. */
function linkOf(way: Way, frame: Frame, from: Placed | undefined, to: Placed | undefined): Link {
  const xAt = (box: Placed, port: number | undefined, end: 0 | -1): number =>
    port === undefined ? attachment(box, way.points.at(end)?.x ?? box.x) : box.x + port;
  const start = (tensor: Tensor): Point[] => {
    if (!from) return [0, HEADER_HEIGHT / 2].map((y) => ({ x: frame.entries.get(tensor) ?? 0, y }));
    const x = xAt(from, from.frame.exits.get(tensor), 0);
    return unique([from.y + from.height, from.bottom]).map((y) => ({ x, y }));
  };
  const end = (tensor: Tensor): Point[] => {
    if (!to) return [{ x: frame.exits.get(tensor) ?? 0, y: frame.height }];
    const x = xAt(to, to.frame.entries.get(tensor), -1);
    return unique([to.top, to.y]).map((y) => ({ x, y }));
  };
  const paths = new Map<string, Point[]>();
  for (const tensor of way.tensors) {
    const path = [...start(tensor), ...way.points, ...end(tensor)];
    paths.set(`${at(path, 0).x} ${at(path, -1).x}`, path);
  }
  return {
    tensors: way.tensors,
    from: way.hop.from,
    to: way.hop.to,
    paths: [...paths.values()],
    hasArrow: to !== undefined && !way.tensors.some((tensor) => to.frame.entries.has(tensor)),
    label: way.text && way.label ? { ...way.label, text: way.text } : undefined,
  };
}
