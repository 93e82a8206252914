import { svg } from "../dom";
import { overlap, type Rect } from "../layout/geometry";
import type { Box, Edge } from "../layout/scene";
import { entry, largest } from "../lists";
import type { State } from "../state";
import { markBox, markEdge } from "./marks";
import { drawBox, drawEdge, drawFrameHeading, drawLabel } from "./shapes";

/** The scene as SVG. Elements are made only for the parts that have been near the window. */
export class Drawing {
  readonly element = svg("g", { class: "drawing" });
  private readonly boxes = new Map<Box, SVGGElement>();
  private readonly edges = new Map<Edge, { line: SVGGElement; label: SVGGElement | undefined }>();
  private readonly owners = new WeakMap<Element, Box | Edge>();
  private shown: { boxes: Box[]; edges: Edge[] } = { boxes: [], edges: [] };
  private readonly mostBytes: number;

  constructor(private readonly state: State) {
    const flowing = state.model.tensors.filter((tensor) => !tensor.isWeight);
    this.mostBytes = largest(flowing, (tensor) => tensor.bytes ?? 0)?.bytes || 1;
    this.element.toggleAttribute("data-comparison", state.model.data.modelDelta !== undefined);
  }

  /** Drops the elements of an earlier scene. */
  clear(): void {
    this.boxes.clear();
    this.edges.clear();
  }

  /** Puts what touches the area into the document, and nothing else. */
  show(area: Rect): void {
    const { scene } = this.state;
    const boxes = [...scene.boxes.values()].filter((box) => overlap(box, area));
    const edges = scene.edges.filter((edge) => overlap(edge.bounds, area));
    this.shown = { boxes, edges };
    const [frames, lines, labels, cards] = [svg("g"), svg("g"), svg("g"), svg("g")];
    for (const box of boxes) {
      (box.item.isOpen ? frames : cards).append(this.boxElement(box));
      if (box.item.isOpen) labels.append(drawFrameHeading(box));
    }
    for (const edge of edges) {
      const { line, label } = this.edgeElements(edge);
      lines.append(line);
      if (label) labels.append(label);
    }
    this.mark();
    this.element.replaceChildren(frames, lines, labels, cards);
  }

  mark(): void {
    for (const box of this.shown.boxes) markBox(this.boxElement(box), box, this.state);
    for (const edge of this.shown.edges) {
      for (const element of Object.values(this.edgeElements(edge))) {
        if (element) markEdge(element, edge, this.state);
      }
    }
  }

  /** What an element is a part of. */
  ownerOf(element: Element): Box | Edge | undefined {
    const group = element.closest(".box, .edge, .label");
    return group ? this.owners.get(group) : undefined;
  }

  private boxElement(box: Box): SVGGElement {
    return entry(this.boxes, box, () => {
      const element = drawBox(box);
      this.owners.set(element, box);
      return element;
    });
  }

  private edgeElements(edge: Edge): { line: SVGGElement; label: SVGGElement | undefined } {
    return entry(this.edges, edge, () => {
      const [line, label] = [drawEdge(edge, this.mostBytes), drawLabel(edge)];
      this.owners.set(line, edge);
      if (label) this.owners.set(label, edge);
      return { line, label };
    });
  }
}
