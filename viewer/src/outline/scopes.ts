// Groups nodes by the modules that they come from. A group is always a run of neighbours in the
// graph's order, so that no path leaves it and comes back, and closing it makes no cycle.
import { at, runsOf, sum } from "../lists";
import { Item } from "./item";
import { structured } from "./repeats";

/** A frame around fewer nodes than this is only clutter, unless it is one of the outermost. */
const FEWEST_NODES_NESTED = 4;

interface Entry {
  item: Item;
  scope: string[];
}

function commonPrefix(a: string[], b: string[]): string[] {
  const end = a.findIndex((part, index) => part !== b[index]);
  return end < 0 ? a : a.slice(0, end);
}

/** Tools add nameless nodes in the midst of a module. They get the scope that is around them. */
function withScopes(items: Item[]): Entry[] {
  let following: string[] = [];
  const next = items.toReversed().map((item) => (following = item.node?.scope ?? following));
  let previous: string[] = [];
  return items.map((item, index) => {
    const own = item.node?.scope;
    previous = own ?? previous;
    return { item, scope: own ?? commonPrefix(previous, at(next, -1 - index)) };
  });
}

function isBookkeeping({ node, canOpen }: Item): boolean {
  if (!node || canOpen) return false;
  return node.family === "shape" || node.outputs.every(({ type }) => /^(int64|bool)$/.test(type));
}

/** Exporters spend dozens of nodes on sizes, indices and masks, which would bury the layers. */
function withBookkeepingGrouped(items: Item[]): Item[] {
  const runs = runsOf(items, (a, b) => isBookkeeping(a) && isBookkeeping(b));
  if (runs.length === 1) return items;
  return runs.flatMap((run) => {
    if (run.length < FEWEST_NODES_NESTED) return run;
    const title = run.every(({ node }) => node?.family === "shape") ? "sizes" : "indices and masks";
    return new Item("group", title, structured(run));
  });
}

function grouped(entries: Entry[], depth: number, fewestNodes: number): Item[] {
  const shareScope = (a: Entry, b: Entry): boolean =>
    a.scope[depth] !== undefined && a.scope[depth] === b.scope[depth];
  const parts = runsOf(entries, shareScope).flatMap((run) => {
    const items = run.map(({ item }) => item);
    if (run.length === 1 || sum(items, (item) => item.totals.nodes) < fewestNodes) return items;
    const shared = run.map(({ scope }) => scope).reduce(commonPrefix);
    const children = grouped(run, shared.length, FEWEST_NODES_NESTED);
    return [new Item("group", titleOf(shared.slice(depth)), structured(children))];
  });
  return withBookkeepingGrouped(parts);
}

/** PyTorch writes "layer1/layer1.0", where "layer1.0" says it all. */
function titleOf(path: string[]): string {
  return path.filter((part, index) => !path[index + 1]?.startsWith(`${part}.`)).join("/");
}

/** The nodes of one graph, as few items as read well. */
export function groupNodes(items: Item[]): Item[] {
  if (items.length === 0) return [];
  const entries = withScopes(items);
  const shared = entries.map(({ scope }) => scope).reduce(commonPrefix);
  return structured(grouped(entries, shared.length, 2));
}
