import { KEY_HELP } from "../controls/keyboard";
import type { Change } from "../data";
import { button, type Child, html } from "../dom";
import { counted, formatBytes, formatCount, formatFlops } from "../format";
import { at } from "../lists";
import { weightBytesOf } from "../model/model";
import type { Item } from "../outline/item";
import type { State } from "../state";
import { stageCard } from "./cut";
import {
  costRows,
  differences,
  faultEntry,
  list,
  nodeLink,
  operatorTable,
  properties,
  section,
  tensorEntry,
} from "./parts";

function figure(value: string, meaning: string, change?: Change): HTMLElement {
  return html("div", { "data-change": change }, html("b", {}, value), html("small", {}, meaning));
}

function figures({ model, outline }: State): HTMLElement {
  const { totals } = outline.root;
  if (model.data.modelDelta) {
    const changes = ["added", "removed", "changed"] as const;
    return html(
      "div",
      { class: "figures" },
      ...changes.map((key) => figure(formatCount(totals[key]), key, key)),
    );
  }
  const [count = "", unit = ""] = formatFlops(totals.flops).split(" ");
  return html(
    "div",
    { class: "figures" },
    figure(formatCount(model.nodes.length), "nodes"),
    figure(count, unit),
    figure(formatBytes(weightBytesOf(model.sequence)), "weights"),
  );
}

function faults(state: State): Child {
  return list(state.model.data.faults, (fault) => {
    const [index] = fault.nodes;
    const item =
      index === undefined ? undefined : state.outline.itemOf(at(state.model.nodes, index));
    return faultEntry(fault, item && (() => state.goTo(item)));
  });
}

function stages(state: State): Child {
  const { model, outline } = state;
  const items = outline.root.children.filter((item) => item.kind === "stage");
  const cards = items.map((item, index) => {
    const { nodes } = at(model.stages, index);
    const later = new Set(model.stages.slice(index + 1).flatMap((stage) => stage.nodes));
    const passes = nodes
      .flatMap((node) => node.outputs)
      .filter((tensor) => tensor.readers.some((reader) => later.has(reader)));
    const weightBytes = weightBytesOf(nodes);
    return stageCard(state, index, {
      nodes: new Set(nodes),
      flops: item.totals.flops,
      weightBytes,
      passes,
      inputs: [],
    });
  });
  return section("Stages", ...cards);
}

function changedItems(state: State): Child {
  const show = (item: Item): HTMLElement =>
    item.node
      ? nodeLink(state, item.node)
      : button(
          { class: "entry", "data-change": item.change },
          () => state.goTo(item),
          html("span", { class: "name" }, item.title),
          html("small", {}, item.kind),
        );
  return list(
    [...state.outline.root.walk()].filter((item) => item.change),
    show,
  );
}

function keys(): Child {
  const rows = KEY_HELP.flatMap(([names, meaning]) => [
    html("dt", {}, ...names.split(" ").map((name) => html("kbd", {}, name))),
    html("dd", {}, meaning),
  ]);
  return section("Keys", html("dl", { class: "keys" }, ...rows));
}

/** The panel while nothing is selected. */
export function overview(state: State): Child[] {
  const { model, outline } = state;
  const { data } = model;
  const unsized = model.tensors.filter(({ bytes }) => bytes === undefined).length;
  return [
    figures(state),
    unsized > 0 &&
      html(
        "p",
        { class: "hint" },
        `Costs and memory leave out ${counted(unsized, "tensor")} of unknown size.`,
      ),
    data.modelWord !== undefined &&
      html("p", { class: "hint" }, "Click an edge to try a cut there."),
    section(counted(data.faults.length, "fault"), faults(state)),
    section("Differences", differences(data.modelDelta), changedItems(state)),
    stages(state),
    section(
      "Inputs",
      list(model.inputs, (tensor) => tensorEntry(state, tensor, ""), 6),
    ),
    section(
      "Outputs",
      list(model.outputs, (tensor) => tensorEntry(state, tensor, ""), 6),
    ),
    operatorTable(model.nodes),
    section(
      "Model",
      properties([...costRows(state, { ...outline.root.totals, flops: 0 }), ...data.properties]),
    ),
    keys(),
  ];
}
