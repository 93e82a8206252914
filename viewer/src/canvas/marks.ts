// Shows the state on shapes that are drawn already.
import { setAttributes } from "../dom";
import { heatColor } from "../heat";
import type { Box, Edge } from "../layout/scene";
import type { Tensor } from "../model/model";
import type { State } from "../state";
import { drawFigure } from "./shapes";

/** The colours of stages in styles/theme.css, which repeat after this many. */
export const STAGE_COLORS = 4;

/** Tags on nodes that are colder than this, beside the hottest box, would only be clutter. */
const LEAST_SHARE_TAGGED = 0.002;

export function markBox(element: SVGGElement, box: Box, state: State): void {
  const { item } = box;
  const { heat, selectedItem } = state;
  const stage = state.stageOf(item);
  const value = heat?.values.get(item);
  setAttributes(element, {
    "data-selected": selectedItem && state.scene.boxShowing(selectedItem) === box,
    "data-stage": stage === undefined ? undefined : stage % STAGE_COLORS,
    "data-heat": value !== undefined,
    style: heat && value !== undefined && `--heat: ${heatColor(value, heat.most)}`,
  });
  element.querySelector(":scope > .figure")?.remove();
  if (heat && value && (item.canOpen || value >= heat.most * LEAST_SHARE_TAGGED))
    element.append(drawFigure(box, heat.measure.format(value)));
}

function crossesStages({ from, to }: Edge): boolean {
  return from?.kind === "stage" && to?.kind === "stage";
}

export function markEdge(element: SVGGElement, edge: Edge, state: State): void {
  const { selectedItem: item, selection, validCut: cut } = state;
  const touched = new Set<Tensor>([...(item?.reads() ?? []), ...(item?.writes() ?? [])]);
  const goesElsewhere = (tensor: Tensor): boolean =>
    edge.to !== undefined &&
    !edge.to.isOpen &&
    edge.to !== item &&
    !item?.writes().includes(tensor);
  const isSelected = item
    ? edge.from === item ||
      edge.to === item ||
      edge.tensors.some((t) => touched.has(t) && !goesElsewhere(t))
    : edge.tensors.some((tensor) => tensor === selection);
  const crosses = (tensor: Tensor): boolean => {
    if (!cut?.crossing.has(tensor)) return false;
    const source = tensor.outerProducer && cut.stageOf.get(tensor.outerProducer);
    return !edge.to || state.stageOf(edge.to) !== source;
  };
  setAttributes(element, {
    "data-selected": isSelected,
    "data-crossing": crossesStages(edge) || edge.tensors.some(crosses),
  });
}
