import type { Fault, GraphData, NodeData, PageData, TensorData } from "../data";
import { at, entry, sum, unique } from "../lists";
import { type Family, familyOf } from "./families";

export interface Tensor extends TensorData {
  /** Of a function's result, the node within the function. */
  producer?: Node;
  /** The node of a stage that computes it, if one does. */
  outerProducer?: Node;
  readers: Node[];
}

export interface Node extends Omit<NodeData, "inputs" | "outputs" | "bodies" | "formerInputs"> {
  inputs: { role: string; tensor: Tensor }[];
  outputs: Tensor[];
  /** Inputs and captures, each once. */
  operands: Tensor[];
  formerInputs: Tensor[];
  bodies: Graph[];
  family: Family;
  faults: Fault[];
}

export interface Graph {
  name: string;
  nodes: Node[];
  inputs: Tensor[];
  outputs: Tensor[];
}

/** The page's data, with references in place of indices. */
export class Model {
  readonly tensors: Tensor[];
  readonly nodes: Node[];
  readonly inputs: Tensor[];
  readonly outputs: Tensor[];
  readonly stages: Graph[];
  /** The nodes of the stages, without those within them, in the order in which they run. */
  readonly sequence: Node[];

  constructor(readonly data: PageData) {
    this.tensors = data.tensors.map((tensor) => ({ ...tensor, readers: [] }));
    this.inputs = this.tensorsAt(data.inputs);
    this.outputs = this.tensorsAt(data.outputs);
    const families = new Map<string, Family>();
    this.nodes = data.nodes.map((node) => this.readNode(node, families));
    this.stages = data.stages.map((index) => this.readGraph(at(data.graphs, index)));
    this.sequence = this.stages.flatMap((stage) => stage.nodes);
    for (const node of this.sequence) {
      for (const output of node.outputs) output.outerProducer = node;
    }
    for (const fault of data.faults) {
      for (const index of fault.nodes) at(this.nodes, index).faults.push(fault);
    }
  }

  private tensorsAt(indices: number[] = []): Tensor[] {
    return indices.map((index) => at(this.tensors, index));
  }

  private readNode(node: NodeData, families: Map<string, Family>): Node {
    const inputs = node.inputs.map(([role, index]) => ({ role, tensor: at(this.tensors, index) }));
    const outputs = this.tensorsAt(node.outputs);
    const computesSizes = outputs.length > 0 && outputs.every(holdsSizes);
    return {
      ...node,
      inputs,
      outputs,
      operands: unique([...inputs.map(({ tensor }) => tensor), ...this.tensorsAt(node.captures)]),
      formerInputs: this.tensorsAt(node.formerInputs),
      bodies: [],
      family: computesSizes ? "shape" : entry(families, node.op, () => familyOf(node)),
      faults: [],
    };
  }

  private readGraph(graph: GraphData): Graph {
    const nodes = graph.nodes.map((index) => {
      const node = at(this.nodes, index);
      for (const output of node.outputs) output.producer = node;
      for (const operand of node.operands) operand.readers.push(node);
      const bodies = at(this.data.nodes, index).bodies ?? [];
      node.bodies = bodies.map((body) => this.readGraph(at(this.data.graphs, body)));
      return node;
    });
    const [inputs, outputs] = [this.tensorsAt(graph.inputs), this.tensorsAt(graph.outputs)];
    return { name: graph.name, nodes, inputs, outputs };
  }
}

/** Whether the tensor is a shape, or a part of one, and no data. */
export function holdsSizes(tensor: TensorData): boolean {
  return tensor.value !== undefined && !tensor.type.startsWith("float");
}

export function bytesOf(tensors: Iterable<Tensor>): number {
  return sum(tensors, (tensor) => tensor.bytes ?? 0);
}

export function labelOf(node: Node): string {
  return node.name || (node.outputs[0]?.name ?? node.op);
}

/** The stored tensor that this one is, or is only another name for. */
export function weightBehind(tensor: Tensor): Tensor | undefined {
  let source: Tensor | undefined = tensor;
  // Bounded, since a faulty graph may have a cycle.
  for (let step = 0; source && !source.isWeight && step < 8; ++step) {
    source = source.producer?.op === "Identity" ? source.producer.operands[0] : undefined;
  }
  return source?.isWeight ? source : undefined;
}

/** The bytes of the weights that these nodes and their subgraphs hold, each counted once. */
export function weightBytesOf(nodes: Iterable<Node>): number {
  const weights = new Set<Tensor>();
  let attributeBytes = 0;
  const visit = (node: Node): void => {
    attributeBytes += node.attributeBytes ?? 0;
    for (const tensor of [...node.operands, ...node.outputs]) {
      if (tensor.isWeight) weights.add(tensor);
    }
    if (!node.callsFunction) for (const body of node.bodies) body.nodes.forEach(visit);
  };
  for (const node of nodes) visit(node);
  return attributeBytes + bytesOf(weights);
}
