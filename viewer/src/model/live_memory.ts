import type { Model, Tensor } from "./model";

/**
 * The bytes of the tensors that are alive while each node of the model's sequence runs, without
 * weights. It is the graph as it is written: an engine fuses and reorders nodes, and needs less.
 */
export function liveBytes(model: Model): number[] {
  const count = model.sequence.length;
  const lifetimes = new Map<Tensor, { first: number; last: number }>();
  const keep = (tensor: Tensor, until: number): void => {
    const lifetime = lifetimes.get(tensor);
    if (lifetime) lifetime.last = Math.max(lifetime.last, until);
  };
  for (const input of model.inputs) lifetimes.set(input, { first: 0, last: 0 });
  model.sequence.forEach((node, step) => {
    if (node.delta?.change === "removed") return;
    for (const operand of node.operands) keep(operand, step);
    if (!node.operands.some((operand) => lifetimes.has(operand))) return;
    for (const output of node.outputs) lifetimes.set(output, { first: step, last: step });
  });
  for (const output of model.outputs) keep(output, count - 1);

  const changes = new Array<number>(count + 1).fill(0);
  for (const [{ bytes = 0 }, { first, last }] of lifetimes) {
    changes[first] = (changes[first] ?? 0) + bytes;
    changes[last + 1] = (changes[last + 1] ?? 0) - bytes;
  }
  let alive = 0;
  return changes.slice(0, count).map((change) => (alive += change));
}
