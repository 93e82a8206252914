import { counted } from "../format";
import { entry } from "../lists";
import { type Graph, type Model, type Node, type Tensor, weightBehind } from "../model/model";
import { Item } from "./item";
import { sectioned } from "./repeats";
import { groupNodes } from "./scopes";

/** A graph of up to this many nodes starts with all of them in view. */
const MOST_NODES_SHOWN_WHOLE = 60;
/** A larger one opens groups only as long as there are at most this many boxes. */
const MOST_BOXES_AT_FIRST = 70;
/** With more errors or differences than this, the counts on closed groups give the better view. */
const MOST_FINDINGS_SHOWN = 20;
const MOST_PORTS_UNGROUPED = 8;

/** Tensors that go from one child of a group to another. A missing end lies outside the group. */
export interface Hop {
  from: Item | undefined;
  to: Item | undefined;
  tensors: Set<Tensor>;
}

/** The tree of all that can be drawn of a model, and the ways between its items. */
export class Outline {
  readonly root: Item;
  private readonly itemOfNode = new Map<Node, Item>();
  private readonly sources = new Map<Tensor, Item>();
  private readonly hops = new Map<Item, Map<Item | undefined, Map<Item | undefined, Hop>>>();

  constructor(private readonly model: Model) {
    const stages = model.stages.map((stage) => this.nodeItems(stage));
    const body =
      stages.length === 1
        ? stages.flat()
        : stages.map((items, index) => new Item("stage", `stage ${index + 1}`, items));
    this.root = new Item("group", model.data.title, withPorts(model, body));
    // Inner items come later, so a function's result is traced to the node that computes it.
    for (const item of this.root.walk()) {
      for (const tensor of item.writes()) this.sources.set(tensor, item);
    }
    for (const item of this.root.walk()) {
      for (const tensor of item.reads()) this.connect(tensor, item);
    }
    this.openAtFirst();
  }

  /** A constant has none of its own, and is found on the first node that reads it. */
  itemOf(node: Node): Item | undefined {
    const reader = node.outputs.flatMap((output) => output.readers)[0];
    return this.itemOfNode.get(node) ?? (reader && this.itemOf(reader));
  }

  sourceOf(tensor: Tensor): Item | undefined {
    return this.sources.get(tensor);
  }

  hopsIn(group: Item): Hop[] {
    return [...(this.hops.get(group)?.values() ?? [])].flatMap((hops) => [...hops.values()]);
  }

  private nodeItems(graph: Graph): Item[] {
    const outputs = new Set(graph.outputs);
    const isShownOnReaders = (node: Node): boolean =>
      node.faults.length === 0 &&
      node.bodies.length === 0 &&
      node.outputs.length > 0 &&
      !(node.op === "Identity" && node.delta) &&
      node.outputs.every((t) => weightBehind(t) && t.readers.length > 0 && !outputs.has(t));
    return groupNodes(
      graph.nodes.filter((node) => !isShownOnReaders(node)).map((node) => this.nodeItem(node)),
    );
  }

  private nodeItem(node: Node): Item {
    const contents = node.bodies.map((body) =>
      node.callsFunction ? this.nodeItems(body) : withPorts(body, this.nodeItems(body)),
    );
    const children =
      contents.length === 1
        ? contents.flat()
        : contents.map((items, index) => new Item("group", node.bodies[index]?.name ?? "", items));
    if (contents.length > 1) for (const branch of children) branch.isOpen = branch.canOpen;
    const item = new Item("node", node.op, children, node);
    this.itemOfNode.set(node, item);
    return item;
  }

  /** Notes a hop in each group on the way from the tensor's source to a reader. */
  private connect(tensor: Tensor, reader: Item): void {
    const source = this.sources.get(tensor);
    if (!source) return;
    const [up, down] = [
      [source, ...source.ancestors()],
      [reader, ...reader.ancestors()],
    ];
    while (up.length > 0 && up.at(-1) === down.at(-1)) {
      up.pop();
      down.pop();
    }
    const [from, to] = [up.pop(), down.pop()];
    if (!from || !to) return;
    this.addHop(from, to, tensor);
    for (const item of up) this.addHop(item, undefined, tensor);
    for (const item of down) this.addHop(undefined, item, tensor);
  }

  private addHop(from: Item | undefined, to: Item | undefined, tensor: Tensor): void {
    const group = (from ?? to)?.parent ?? this.root;
    const ofGroup = entry(
      this.hops,
      group,
      () => new Map<Item | undefined, Map<Item | undefined, Hop>>(),
    );
    const ofSource = entry(ofGroup, from, () => new Map<Item | undefined, Hop>());
    entry(ofSource, to, () => ({ from, to, tensors: new Set<Tensor>() })).tensors.add(tensor);
  }

  /** Opens what would hide too much of the model, and what has faults or differences in it. */
  private openAtFirst(): void {
    const isSmall = this.root.totals.nodes <= MOST_NODES_SHOWN_WHOLE;
    const share = this.root.totals.nodes / this.model.stages.length / 2;
    const hasFewFindings = findingsIn(this.root) <= MOST_FINDINGS_SHOWN;
    const needsAttention = (item: Item): boolean => hasFewFindings && findingsIn(item) > 0;
    let boxes = 0;
    const pending = [this.root];
    for (const item of pending) {
      const isForced = item === this.root || item.kind === "stage" || item.isOpen;
      const fits = boxes + item.children.length <= MOST_BOXES_AT_FIRST;
      const isWanted = isSmall
        ? !item.node?.callsFunction
        : fits && (item.totals.nodes > share || needsAttention(item));
      if (!item.canOpen || !(isForced || isWanted)) continue;
      item.isOpen = true;
      boxes += item.children.length - 1;
      pending.push(...item.children);
    }
  }
}

function findingsIn({ totals }: Item): number {
  return totals.errors + totals.added + totals.removed + totals.changed;
}

function withPorts(graph: Pick<Graph, "inputs" | "outputs">, body: Item[]): Item[] {
  const ports = (kind: "input" | "output", tensors: Tensor[]): Item[] => {
    const items = tensors.map((tensor) => new Item(kind, tensor.name, [], undefined, tensor));
    if (items.length <= MOST_PORTS_UNGROUPED) return items;
    return [new Item("group", counted(items.length, kind), sectioned(items))];
  };
  return [...ports("input", graph.inputs), ...body, ...ports("output", graph.outputs)];
}
