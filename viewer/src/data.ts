// What the library writes into the page; src/report/view/page_json.cc is the other side.
// Tensors, nodes and graphs refer to each other by their indices. A key with nothing to say is
// left out.

export type Change = "added" | "removed" | "changed";
export type Property = [label: string, value: string];

/** How a thing of model B relates to model A. */
export interface Delta {
  change: Change;
  differences: [subject: string, before: string, after: string][];
}

export interface TensorData {
  name: string;
  type: string;
  /** With symbols for open sizes. Absent if the rank is unknown. */
  shape?: string[];
  /** The shape at the input sizes for which costs are counted, if that differs. */
  sizedShape?: string[];
  bytes?: number;
  /** The elements of a scalar or of a shape. */
  value?: string;
  isWeight?: true;
  statistics?: Property[];
  hasNonFinite?: true;
  /** The name as one word for a shell, if `kerf split --at` takes it. */
  shellWord?: string;
  /** Set if ONNX would not take it as a stage's input. */
  cannotCross?: true;
  delta?: Delta;
}

export interface NodeData {
  name: string;
  op: string;
  domain?: string;
  /** The modules that it comes from, outermost first. */
  scope?: string[];
  /** Each with the operator's name for it. */
  inputs: [role: string, tensor: number][];
  outputs: number[];
  /** The outer tensors that its subgraphs read. */
  captures?: number[];
  /** In a comparison, what it read from nodes that are removed. */
  formerInputs?: number[];
  attributes?: Property[];
  /** Its subgraphs, or its function's body. */
  bodies?: number[];
  callsFunction?: true;
  flops?: number;
  /** Of the tensors among its attributes, unless it is a Constant. */
  attributeBytes?: number;
  seconds?: number;
  /** How many nodes ran as one layer with it, itself included. */
  fusedNodes?: number;
  /** Whether a cut puts it in one stage. The others are repeated wherever they are needed. */
  isPlaced?: true;
  delta?: Delta;
}

export interface GraphData {
  name: string;
  /** In an order in which they can run. */
  nodes: number[];
  inputs: number[];
  outputs: number[];
}

export interface Fault {
  message: string;
  isError: boolean;
  nodes: number[];
}

export interface PageData {
  title: string;
  properties: Property[];
  inputs: number[];
  outputs: number[];
  /** One graph, or a pipeline's. */
  stages: number[];
  graphs: GraphData[];
  nodes: NodeData[];
  tensors: TensorData[];
  faults: Fault[];
  /** The model's path as one word for a shell, if it can be split. */
  modelWord?: string;
  /** Present if the page compares two models: what differs beside nodes and tensors. */
  modelDelta?: Delta;
}
