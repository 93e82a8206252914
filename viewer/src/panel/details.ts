import { button, type Child, html } from "../dom";
import { counted, formatBytes, formatSize, formatType } from "../format";
import { unique } from "../lists";
import { type Node, type Tensor, weightBytesOf } from "../model/model";
import type { Item } from "../outline/item";
import type { State } from "../state";
import {
  costRows,
  differences,
  faultEntry,
  heading,
  list,
  nodeLink,
  operatorTable,
  properties,
  section,
  tensorEntry,
  tensorProperties,
} from "./parts";

export function tensorDetails(state: State, tensor: Tensor): Child[] {
  const { producer } = tensor;
  return [
    heading(tensor.isWeight ? "Weight" : "Tensor", tensor.name),
    section(tensor.delta?.change ?? "", tensor.delta && (differences(tensor.delta) ?? " ")),
    properties([
      ["type", formatType(tensor)],
      tensor.bytes !== undefined && ["size", formatSize(tensor)],
    ]),
    tensorProperties(tensor),
    section("From", producer && state.outline.sourceOf(tensor) && nodeLink(state, producer)),
    section(
      "To",
      list(tensor.readers, (reader) => nodeLink(state, reader)),
    ),
  ];
}

function costs(state: State, item: Item): Child {
  const weightBytes = weightBytesOf(item.nodes());
  const fused = item.node?.fusedNodes ?? 1;
  return section(
    "Cost",
    properties([
      ...costRows(state, item.totals),
      fused > 1 && ["measured", `as its share of a layer of ${fused} nodes`],
      weightBytes > 0 && ["weights", formatBytes(weightBytes)],
    ]),
  );
}

function opener(state: State, item: Item): Child {
  if (!item.canOpen) return undefined;
  return html(
    "div",
    { class: "actions" },
    button({}, () => state.toggle(item), item.isOpen ? "Close" : "Open"),
    button({}, () => state.setOpen(item.walk(), true, item), "Open all within"),
  );
}

function nodeDetails(state: State, item: Item, node: Node): Child[] {
  const inputs = new Set(node.inputs.map(({ tensor }) => tensor));
  const captures = node.operands.filter((tensor) => !inputs.has(tensor));
  return [
    heading(node.domain ? `${node.domain}.${node.op}` : node.op, node.name, node.family),
    opener(state, item),
    ...node.faults.map((fault) => faultEntry(fault)),
    section(node.delta?.change ?? "", node.delta && (differences(node.delta) ?? " ")),
    costs(state, item),
    section("Attributes", properties(node.attributes ?? [])),
    section(
      "Inputs",
      list(node.inputs, ({ role, tensor }) => tensorEntry(state, tensor, role)),
    ),
    section(
      "Read by its subgraphs",
      list(captures, (tensor) => tensorEntry(state, tensor, "")),
    ),
    section(
      "Outputs",
      list(node.outputs, (tensor) => tensorEntry(state, tensor, "")),
    ),
  ];
}

function groupDetails(state: State, item: Item): Child[] {
  const hops = state.outline.hopsIn(item);
  const tensorsAt = (end: "from" | "to"): Child =>
    list(unique(hops.filter((hop) => !hop[end]).flatMap((hop) => [...hop.tensors])), (tensor) =>
      tensorEntry(state, tensor),
    );
  const alike = [...state.outline.root.walk()].filter(
    (other) => other.signature === item.signature,
  ).length;
  const size = counted(item.totals.nodes, "node");
  return [
    heading(item.title, alike > 1 ? `${size}, one of ${alike} such blocks` : size),
    opener(state, item),
    costs(state, item),
    section("Inputs", tensorsAt("from")),
    section("Outputs", tensorsAt("to")),
    operatorTable(item.nodes()),
  ];
}

export function itemDetails(state: State, item: Item): Child[] {
  if (item.tensor) return tensorDetails(state, item.tensor);
  return item.node ? nodeDetails(state, item, item.node) : groupDetails(state, item);
}
