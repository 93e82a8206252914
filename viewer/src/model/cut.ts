// The cut that `kerf split --at` makes. src/split/cut_at.cc is the authority, and
// tests/python/test_view_cuts.py holds this to it.
import { at, sum, unique } from "../lists";
import { type Model, type Node, type Tensor, weightBytesOf } from "./model";

export interface Stage {
  /** With the constant nodes that are repeated in it. */
  nodes: Set<Node>;
  flops: number;
  weightBytes: number;
  /** What later stages read of its results. */
  passes: Tensor[];
  /** Those of the model's inputs that it reads. */
  inputs: Tensor[];
}

export interface Cut {
  stages: Stage[];
  stageOf: Map<Node, number>;
  crossing: Set<Tensor>;
  command: string;
}

export interface Refusal {
  reason: string;
}

function reasonAgainst(model: Model, tensor: Tensor): string | undefined {
  if (tensor.shellWord !== undefined) return undefined;
  if (model.inputs.includes(tensor)) return "This is an input, so nothing lies before it.";
  if (tensor.outerProducer?.isPlaced) return "No command line can hold this tensor's name.";
  if (!tensor.outerProducer) return "A cut cannot go through a subgraph or a function.";
  return "This is constant, or no output needs it. Try an edge that carries data.";
}

/** Each named node ends a stage, and every other one runs as late as its readers allow. */
function assign(placed: Node[], named: Set<Node | undefined>): Map<Node, number> {
  const cutsBefore = new Map<Node, number>();
  let lastStage = 0;
  for (const node of placed) {
    let count = 0;
    for (const { outerProducer: producer } of node.operands) {
      if (!producer?.isPlaced) continue;
      count = Math.max(count, (cutsBefore.get(producer) ?? 0) + Number(named.has(producer)));
    }
    cutsBefore.set(node, count);
    if (named.has(node)) lastStage = Math.max(lastStage, count + 1);
  }

  const stageOf = new Map<Node, number>();
  for (const node of placed.toReversed()) {
    let stage = named.has(node) ? (cutsBefore.get(node) ?? 0) : lastStage;
    for (const reader of node.outputs.flatMap((output) => output.readers)) {
      stage = Math.min(stage, stageOf.get(reader) ?? stage);
    }
    stageOf.set(node, stage);
  }
  return stageOf;
}

function describeStage(
  model: Model,
  stageOf: Map<Node, number>,
  index: number,
  isLast: boolean,
): Stage {
  const own = model.sequence.filter((node) => stageOf.get(node) === index);
  const nodes = new Set(own);
  const addConstantsFor = (tensors: Tensor[]): void => {
    for (const { outerProducer: producer } of tensors) {
      if (producer && !producer.isPlaced) nodes.add(producer);
    }
  };
  if (isLast) addConstantsFor(model.outputs);
  // A set's iterator also visits what is added meanwhile.
  for (const node of nodes) addConstantsFor(node.operands);

  const isReadLater = (tensor: Tensor): boolean =>
    tensor.readers.some((reader) => (stageOf.get(reader) ?? index) > index);
  const read = new Set(own.flatMap((node) => node.operands));
  return {
    nodes,
    flops: sum(own, (node) => node.flops ?? 0),
    weightBytes: weightBytesOf(nodes),
    passes: own.flatMap((node) => node.outputs).filter(isReadLater),
    inputs: model.inputs.filter((input) => read.has(input)),
  };
}

export function cutAt(model: Model, modelWord: string, places: Tensor[]): Cut | Refusal {
  for (const place of places) {
    const reason = reasonAgainst(model, place);
    if (reason) return { reason };
  }
  const named = new Set(places.map((place) => place.outerProducer));
  const placed = model.sequence.filter((node) => node.isPlaced);
  const stageOf = assign(placed, named);
  const count = unique(stageOf.values()).length;
  const stages = Array.from({ length: count }, (_, index) =>
    describeStage(model, stageOf, index, index === count - 1),
  );
  if ([...at(stages, -1).nodes].some((node) => named.has(node))) {
    return { reason: "Nothing follows this tensor. Try an earlier edge." };
  }

  const crossing = new Set(stages.flatMap((stage) => stage.passes));
  const untyped = [...crossing].find((tensor) => tensor.cannotCross);
  if (untyped) {
    return { reason: `'${untyped.name}' would cross, but its type and rank are unknown.` };
  }
  const options = places.map((place) => `--at=${place.shellWord ?? ""}`);
  const command = ["kerf split", modelWord, ...options, "-o stages"].join(" ");
  return { stages, stageOf, crossing, command };
}
