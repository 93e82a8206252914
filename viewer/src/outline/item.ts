import type { Change } from "../data";
import { entry } from "../lists";
import type { Family } from "../model/families";
import { bytesOf, type Node, type Tensor, weightBehind } from "../model/model";

/** A stage, a scope, a subgraph and the like are groups. A node with a body has children too. */
export type Kind = "node" | "input" | "output" | "stage" | "group";

export interface Totals extends Record<Change, number> {
  nodes: number;
  flops: number;
  seconds: number;
  /** The most that one node writes. */
  resultBytes: number;
  errors: number;
  warnings: number;
}

const SUMMED = [
  "nodes",
  "flops",
  "seconds",
  "errors",
  "warnings",
  "added",
  "removed",
  "changed",
] as const;

/** Anything that is drawn as a box. Items form a tree, whose branches can be open or closed. */
export class Item {
  parent?: Item;
  isOpen = false;
  /** What it does, apart from names. Equal for the layers of a transformer. */
  readonly signature: number;
  readonly totals: Totals;
  readonly change: Change | undefined;
  /** How many nodes of each family it holds. */
  readonly families = new Map<Family, number>();

  constructor(
    readonly kind: Kind,
    readonly title: string,
    readonly children: Item[] = [],
    readonly node?: Node,
    readonly tensor?: Tensor,
  ) {
    this.change = node ? changeOf(node) : tensor?.delta?.change;
    this.totals = ownTotals(node, this.change);
    if (node) this.families.set(node.family, 1);
    for (const child of children) this.adopt(child);
    // These figures of a node include its body's.
    if (node?.callsFunction) this.totals.flops = node.flops ?? 0;
    if (node?.seconds !== undefined) this.totals.seconds = node.seconds;
    const own = node ? `${node.op} ${node.outputs[0]?.shape?.join() ?? ""}` : kind;
    const text = `${own} ${children.map((child) => child.signature).join()}`;
    this.signature = entry(signatures, text, () => signatures.size);
  }

  get canOpen(): boolean {
    return this.children.length > 0;
  }

  /** Itself and all within it, parents first. */
  *walk(): Generator<Item> {
    yield this;
    for (const child of this.children) yield* child.walk();
  }

  /** From its parent up to the root. */
  *ancestors(): Generator<Item> {
    for (let item = this.parent; item; item = item.parent) yield item;
  }

  nodes(): Node[] {
    return [...this.walk()].flatMap((item) => item.node ?? []);
  }

  /** The tensors for which an edge ends at this very item. A function's go to the nodes in it. */
  reads(): Tensor[] {
    if (this.kind === "output" && this.tensor) return [this.tensor];
    if (!this.node || (this.node.callsFunction && this.canOpen)) return [];
    return [...this.node.inputs.map(({ tensor }) => tensor), ...this.node.formerInputs];
  }

  writes(): Tensor[] {
    return this.kind === "input" && this.tensor ? [this.tensor] : (this.node?.outputs ?? []);
  }

  private adopt(child: Item): void {
    child.parent = this;
    for (const key of SUMMED) this.totals[key] += child.totals[key];
    this.totals.resultBytes = Math.max(this.totals.resultBytes, child.totals.resultBytes);
    for (const [family, count] of child.families) {
      this.families.set(family, (this.families.get(family) ?? 0) + count);
    }
  }
}

const signatures = new Map<string, number>();

/** Weights are drawn on their nodes, so a node counts as changed if one of them is. */
function changeOf(node: Node): Change | undefined {
  const isChanged = (tensor: Tensor): boolean => weightBehind(tensor)?.delta !== undefined;
  return node.delta?.change ?? (node.operands.some(isChanged) ? "changed" : undefined);
}

function ownTotals(node: Node | undefined, change: Change | undefined): Totals {
  const errors = node?.faults.filter((fault) => fault.isError).length ?? 0;
  return {
    nodes: Number(node !== undefined),
    flops: node?.flops ?? 0,
    seconds: 0,
    resultBytes: bytesOf(node?.outputs ?? []),
    errors,
    warnings: (node?.faults.length ?? 0) - errors,
    added: Number(change === "added"),
    removed: Number(change === "removed"),
    changed: Number(change === "changed"),
  };
}
