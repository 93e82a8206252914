// What the side panel's pages are made of.
import type { Delta, Fault, Property } from "../data";
import { button, type Child, html } from "../dom";
import {
  formatCount,
  formatFlops,
  formatSeconds,
  formatSize,
  formatShare,
  formatType,
} from "../format";
import { entry } from "../lists";
import type { Family } from "../model/families";
import { labelOf, type Node, type Tensor, weightBehind } from "../model/model";
import type { State } from "../state";

const ROWS_AT_FIRST = 30;
const ROWS_AT_ONCE = 500;

export function heading(title: string, subtitle?: string, family?: Family): HTMLElement {
  return html(
    "hgroup",
    {},
    html("h2", {}, family && html("i", { class: "swatch", "data-family": family }), title),
    subtitle ? html("p", {}, subtitle) : undefined,
  );
}

/** Nothing, if it would be empty. */
export function section(title: string, ...contents: Child[]): Child {
  return (
    contents.some(Boolean) &&
    html("section", { "aria-label": title }, html("h3", {}, title), ...contents)
  );
}

/** A long list shows its start, and more on request. */
export function list<T>(
  elements: readonly T[],
  show: (element: T) => Child,
  limit = ROWS_AT_FIRST,
): Child {
  if (elements.length === 0) return undefined;
  const rows = html("div", { class: "list" }, ...elements.slice(0, limit).map(show));
  const rest = elements.slice(limit);
  if (rest.length > 0) {
    const more: HTMLElement = button(
      { class: "link more" },
      () => more.replaceWith(list(rest, show, ROWS_AT_ONCE) || ""),
      `${rest.length} more`,
    );
    rows.append(more);
  }
  return rows;
}

export function properties(rows: (Property | false | undefined)[]): Child {
  const cells = rows.flatMap((row) =>
    row ? [html("dt", {}, row[0]), html("dd", {}, row[1])] : [],
  );
  return cells.length > 0 && html("dl", {}, ...cells);
}

export function nodeLink(state: State, node: Node): HTMLElement {
  const item = state.outline.itemOf(node);
  return button(
    { class: "entry", "data-change": item?.change },
    () => item && state.goTo(item),
    html("i", { class: "swatch", "data-family": node.family }),
    html("span", { class: "name one-line", title: labelOf(node) }, html("bdi", {}, labelOf(node))),
    html("small", {}, node.op),
  );
}

export function tensorProperties(tensor: Tensor): Child {
  const weight = weightBehind(tensor) ?? tensor;
  return properties([
    weight.value !== undefined && ["value", weight.value],
    ...(weight.statistics ?? []),
  ]);
}

/** A tensor's name and type, with `role` in front. */
export function tensorEntry(state: State, tensor: Tensor, role?: string): HTMLElement {
  const delta = (weightBehind(tensor) ?? tensor).delta;
  return html(
    "div",
    { class: "tensor", "data-non-finite": tensor.hasNonFinite },
    button(
      { class: "entry", "data-change": delta?.change },
      () => state.goTo(tensor),
      role ? html("b", {}, role) : undefined,
      html("span", { class: "name" }, tensor.name),
    ),
    html("p", {}, html("span", {}, formatType(tensor)), html("span", {}, formatSize(tensor))),
    role !== undefined && tensorProperties(tensor),
    role !== undefined && differences(delta),
  );
}

export function differences(delta: Delta | undefined): Child {
  return list(delta?.differences ?? [], ([subject, before, after]) =>
    html(
      "div",
      { class: "difference" },
      html("b", {}, subject),
      before && html("del", {}, before),
      after && html(before ? "ins" : "span", {}, after),
    ),
  );
}

export function faultEntry(fault: Fault, action?: () => void): HTMLElement {
  const attributes = { class: `fault ${fault.isError ? "error" : "warning"}` };
  return action ? button(attributes, action, fault.message) : html("p", attributes, fault.message);
}

/** Compute and time, each with its share of the whole model's. */
export function costRows(
  state: State,
  own: { flops: number; seconds: number },
): (Property | false)[] {
  const whole = state.outline.root.totals;
  const withShare = (text: string, part: number, all: number): string =>
    part === all ? text : `${text} · ${formatShare(part, all)}`;
  return [
    own.flops > 0 && ["compute", withShare(formatFlops(own.flops), own.flops, whole.flops)],
    own.seconds > 0 && ["time", withShare(formatSeconds(own.seconds), own.seconds, whole.seconds)],
  ];
}

/** The operators among some nodes, the costliest first. It is also the legend of the colours. */
export function operatorTable(nodes: Node[]): Child {
  const isTimed = nodes.some((node) => node.seconds !== undefined);
  const operators = new Map<string, { family: Family; count: number; cost: number }>();
  let total = 0;
  for (const node of nodes.filter(({ delta }) => delta?.change !== "removed")) {
    const row = entry(operators, node.op, () => ({ family: node.family, count: 0, cost: 0 }));
    const isCountedWithin = isTimed
      ? !node.callsFunction && node.bodies.length > 0
      : node.callsFunction && node.bodies.length > 0;
    const cost = isCountedWithin ? 0 : ((isTimed ? node.seconds : node.flops) ?? 0);
    if (row.family === "shape") row.family = node.family;
    row.count += 1;
    row.cost += cost;
    total += cost;
  }
  const rows = [...operators].sort(([, a], [, b]) => b.cost - a.cost || b.count - a.count);
  const show = ([op, { family, count, cost }]: (typeof rows)[number]): HTMLElement =>
    html(
      "div",
      { class: "operator", "data-family": family },
      html("i", { class: "swatch" }),
      html("span", { class: "name" }, op),
      html("small", {}, formatCount(count)),
      html(
        "span",
        { class: "bar" },
        html("i", { style: `width: ${(100 * cost) / (total || 1)}%` }),
      ),
      html("small", {}, cost > 0 ? formatShare(cost, total) : ""),
    );
  return section(isTimed ? "Operators by time" : "Operators by FLOPs", list(rows, show, 10));
}
