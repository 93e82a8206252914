import { svg } from "../dom";
import { FONT_FAMILY, mainTensor } from "../layout/cards";
import { centerOf, contains, grown, type Rect } from "../layout/geometry";
import type { Box } from "../layout/scene";
import type { State } from "../state";
import { Camera } from "./camera";
import { Drawing } from "./drawing";
import { followGestures } from "./gestures";

/** A scene with more boxes than this is in the document only around the window. */
const MOST_BOXES_DRAWN_WHOLE = 1000;
/** Below this scale no text can be read, so none is drawn. */
const TEXT_SCALE = 0.3;

/** The window on the scene. */
export class Canvas {
  readonly element = svg("svg", {
    id: "graph",
    tabindex: 0,
    "aria-label": "The graph",
    "font-family": FONT_FAMILY,
  });
  readonly camera = new Camera(this.element);
  private readonly drawing: Drawing;
  /** The part of the scene that is in the document. */
  private drawn: Rect | undefined;

  constructor(private readonly state: State) {
    this.drawing = new Drawing(state);
    this.element.append(this.drawing.element);
    this.camera.onMove(() => this.update());
    followGestures(this.element, this.camera, (event) => this.click(event));
    state.on("scene", (anchor) => this.showNewScene(anchor));
    state.on("marks", () => this.drawing.mark());
    state.on("reveal", (box) => this.camera.reveal(box));
    addEventListener("resize", () => this.camera.drag(0, 0));
  }

  /** Shows the top of the graph. The element must be in the document. */
  start(): void {
    const { bounds, boxes } = this.state.scene;
    const [first] = boxes.values();
    this.camera.start(bounds, centerOf(first ?? bounds).x);
  }

  private showNewScene(anchor: Box | undefined): void {
    this.drawing.clear();
    this.drawn = undefined;
    const box = anchor && this.state.scene.boxShowing(anchor.item);
    if (!box) {
      this.start();
      return;
    }
    const { scale } = this.camera;
    this.camera.drag((centerOf(anchor).x - centerOf(box).x) * scale, (anchor.y - box.y) * scale);
    if (!box.item.isOpen && !contains(this.camera.view, box)) this.camera.centerOn(centerOf(box));
  }

  private update(): void {
    const { view, scale, transform } = this.camera;
    const { scene } = this.state;
    this.drawing.element.setAttribute("transform", transform);
    this.drawing.element.classList.toggle("distant", scale < TEXT_SCALE);
    if (scene.boxes.size <= MOST_BOXES_DRAWN_WHOLE) {
      if (!this.drawn) this.drawing.show((this.drawn = scene.bounds));
    } else if (!this.drawn || !contains(this.drawn, view) || this.drawn.height > 4 * view.height) {
      this.drawing.show((this.drawn = grown(view, view.height / 2)));
    }
  }

  private click(event: MouseEvent): void {
    const target = event.target as Element;
    const owner = this.drawing.ownerOf(target);
    if (!owner) {
      this.state.select(undefined);
      return;
    }
    if ("item" in owner) {
      this.state.select(owner.item);
      const toggles = target.closest(".toggle") ? event.detail < 2 : event.detail === 2;
      if (toggles) this.state.toggle(owner.item, event.shiftKey);
      return;
    }
    const tensor = mainTensor(owner.tensors);
    if (tensor) this.state.tryCut(tensor, event.shiftKey);
  }
}
