// dagre's time grows fast with the number of layers that edges pass, as in a DenseNet. In such a
// graph it gets only the edges that decide the layers, and the long others go round the side.
import { at, entry, largest, sum } from "../lists";
import { boundsOf } from "./geometry";
import type { Connection, Layers, Route } from "./layers";

/** By all the edges that could go round instead, together. */
const MOST_LAYERS_PASSED = 200;
const MOST_LAYERS_PASSED_BY_SHORT_EDGE = 2;
const TRACK_SPACING = 12;
/** How far into the gap between two layers an edge has reached its track. */
const BEND = 30;

/** For each box, its layer and a mask of the boxes that lead to it. Cycles are left out. */
function ancestry(count: number, connections: Connection[]): { depth: number; mask: bigint }[] {
  const boxes = Array.from({ length: count }, () => ({
    depth: 0,
    mask: 0n,
    waits: 0,
    next: [] as number[],
  }));
  for (const { from, to } of connections) {
    at(boxes, from).next.push(to);
    at(boxes, to).waits += 1;
  }
  const ready = [...boxes.keys()].filter((index) => at(boxes, index).waits === 0);
  for (const index of ready) {
    const box = at(boxes, index);
    for (const to of box.next) {
      const reader = at(boxes, to);
      reader.depth = Math.max(reader.depth, box.depth + 1);
      reader.mask |= box.mask | (1n << BigInt(index));
      if (--reader.waits === 0) ready.push(to);
    }
  }
  return boxes;
}

/** Only edges that a longer path implies are chosen, so each still points downwards. */
export function chooseBypasses(count: number, connections: Connection[]): Set<Connection> {
  const boxes = ancestry(count, connections);
  const indirect = new Array<bigint>(count).fill(0n);
  for (const { from, to } of connections) indirect[to] = at(indirect, to) | at(boxes, from).mask;
  const passed = ({ from, to }: Connection): number =>
    at(boxes, to).depth - at(boxes, from).depth - 1;
  const implied = connections.filter(({ from, to }) => (at(indirect, to) >> BigInt(from)) & 1n);

  if (sum(implied, passed) <= MOST_LAYERS_PASSED) return new Set();
  return new Set(
    implied.filter((connection) => passed(connection) > MOST_LAYERS_PASSED_BY_SHORT_EDGE),
  );
}

/** The bypasses from one box share a track, which is free again below the last of them. */
export function routeBypasses(
  bypasses: Set<Connection>,
  { boxes, routes }: Layers,
): Map<Connection, Route> {
  const bounds = boundsOf([...boxes, ...routes.flatMap((route) => route.points)]);
  const bySource = new Map<number, Connection[]>();
  for (const bypass of bypasses) entry(bySource, bypass.from, () => []).push(bypass);
  const sources = [...bySource].sort(([a], [b]) => at(boxes, a).bottom - at(boxes, b).bottom);

  const trackEnds: number[] = [];
  const found = new Map<Connection, Route>();
  for (const [source, own] of sources) {
    const start = at(boxes, source).bottom + BEND;
    const endOf = ({ to }: Connection): number => Math.max(start, at(boxes, to).top - BEND);
    const free = trackEnds.findIndex((end) => end < start);
    const track = free < 0 ? trackEnds.length : free;
    trackEnds[track] = largest(own.map(endOf), (end) => end) ?? start;
    const x = bounds.x + bounds.width + (track + 4) * TRACK_SPACING;
    for (const bypass of own) {
      found.set(bypass, {
        points: [start, endOf(bypass)].map((y) => ({ x, y })),
        label: undefined,
      });
    }
  }
  return found;
}
