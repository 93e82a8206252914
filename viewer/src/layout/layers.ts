// The only use of dagre: it places boxes in layers, and finds each edge a way between them.
import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel } from "@dagrejs/dagre";
import { at, entry } from "../lists";
import { chooseBypasses, routeBypasses } from "./bypasses";
import type { Point, Rect, Size } from "./geometry";

export interface Connection {
  from: number;
  to: number;
  /** Heavy ones are kept short and straight. */
  weight: number;
  label: Size;
}

export interface Route {
  /** From the layer of the source to that of the target, both left out. */
  points: Point[];
  /** The middle of the room for its label, which is one of the points. */
  label: Point | undefined;
}

export interface Layers {
  /** Each with the top and the bottom of its layer, which may be higher than it. */
  boxes: (Rect & { top: number; bottom: number })[];
  routes: Route[];
}

function layOutWithDagre(sizes: Size[], connections: Connection[]): Layers {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ nodesep: 22, edgesep: 12, ranksep: 34 });
  sizes.forEach((size, index) => graph.setNode(`n${index}`, { ...size }));
  for (const { from, to, weight, label } of connections) {
    graph.setEdge(`n${from}`, `n${to}`, { weight, ...label, labelpos: "c" });
  }
  layout(graph, { useDynamic: false });

  const halfHeights = new Map<number, number>();
  const centers = sizes.map(({ height }, index) => {
    const { x = 0, y = 0 } = graph.node(`n${index}`);
    halfHeights.set(y, Math.max(halfHeights.get(y) ?? 0, height / 2));
    return { x, y };
  });
  const boxes = centers.map(({ x, y }, index) => {
    const [{ width, height }, half] = [at(sizes, index), halfHeights.get(y) ?? 0];
    return { x: x - width / 2, y: y - height / 2, width, height, top: y - half, bottom: y + half };
  });
  const routes = connections.map(({ from, to }) => {
    const { points = [], x, y } = graph.edge(`n${from}`, `n${to}`);
    const label = x === undefined || y === undefined ? undefined : { x, y };
    // An edge goes straight through a layer of boxes, and bends only in the gaps.
    const passages = points.slice(1, -1).flatMap((point) => {
      const half =
        (halfHeights.get(point.y) ?? 0) * Math.sign(at(centers, to).y - at(centers, from).y);
      if (half === 0) return point.y === y ? [point] : [];
      return [-half, half].map((offset) => ({ x: point.x, y: point.y + offset }));
    });
    return { points: passages, label };
  });
  return { boxes, routes };
}

function compute(sizes: Size[], connections: Connection[]): Layers {
  const bypasses = chooseBypasses(sizes.length, connections);
  const direct = connections.filter((connection) => !bypasses.has(connection));
  const layers = layOutWithDagre(sizes, direct);
  const around = routeBypasses(bypasses, layers);
  let next = 0;
  const routes = connections.map(
    (connection) => around.get(connection) ?? at(layers.routes, next++),
  );
  return { boxes: layers.boxes, routes };
}

const known = new Map<string, Layers>();

/** Blocks that repeat, and those that have not changed since the last call, cost nothing. */
export function layOutLayers(sizes: Size[], connections: Connection[]): Layers {
  return entry(known, JSON.stringify([sizes, connections]), () => compute(sizes, connections));
}
