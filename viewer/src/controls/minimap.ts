import type { Camera } from "../canvas/camera";
import { STAGE_COLORS } from "../canvas/marks";
import { freshContext, html, themeColor } from "../dom";
import { heatColor } from "../heat";
import type { Point, Rect } from "../layout/geometry";
import { clamp, entry } from "../lists";
import type { Item } from "../outline/item";
import type { State } from "../state";

const MARGIN = 8;
const MOST_SCALE = 0.3;
/** Few graphs have the map's proportions, so it stretches them up to this much. */
const MOST_STRETCH = { x: 40, y: 2.5 };

/** The whole scene in small, with the part that the window shows. */
export class Minimap {
  private readonly picture = html("canvas");
  private readonly window = html("div", { class: "window" });
  readonly element = html(
    "div",
    { id: "minimap", "aria-hidden": "true" },
    this.picture,
    this.window,
  );
  private scale: Point = { x: 1, y: 1 };
  private offset: Point = { x: 0, y: 0 };

  constructor(
    private readonly state: State,
    private readonly camera: Camera,
  ) {
    camera.onMove(() => this.moveWindow());
    state.on("scene", () => this.draw());
    state.on("marks", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.element);
    this.element.addEventListener("pointerdown", (event) => {
      this.element.setPointerCapture(event.pointerId);
      this.follow(event);
    });
    this.element.addEventListener("pointermove", (event) => {
      if (this.element.hasPointerCapture(event.pointerId)) this.follow(event);
    });
  }

  private follow(event: PointerEvent): void {
    const { left, top } = this.picture.getBoundingClientRect();
    const { width, height } = this.state.scene.bounds;
    this.camera.centerOn({
      x: clamp((event.clientX - left - this.offset.x) / this.scale.x, 0, width),
      y: clamp((event.clientY - top - this.offset.y) / this.scale.y, 0, height),
    });
  }

  private mapped({
    x,
    y,
    width = 0,
    height = 0,
  }: Point & Partial<Rect>): [number, number, number, number] {
    const { scale, offset } = this;
    return [offset.x + x * scale.x, offset.y + y * scale.y, width * scale.x, height * scale.y];
  }

  private moveWindow(): void {
    const [x, y, width, height] = this.mapped(this.camera.view);
    const [left, right] = [Math.max(x, 0), Math.min(x + width, this.picture.clientWidth)];
    const [top, bottom] = [Math.max(y, 0), Math.min(y + height, this.picture.clientHeight)];
    const size = `width: ${Math.max(right - left, 4)}px; height: ${Math.max(bottom - top, 4)}px`;
    this.window.style.cssText = `left: ${left}px; top: ${top}px; ${size}`;
  }

  private colorName(item: Item): string {
    const stage = this.state.stageOf(item);
    if (stage !== undefined) return `stage-${stage % STAGE_COLORS}`;
    if (item.isOpen) return "muted";
    if (item.totals.errors > 0) return "error";
    const change = (["added", "removed", "changed"] as const).find((key) => item.totals[key] > 0);
    if (this.state.model.data.modelDelta) return change ?? "edge";
    return item.node?.family ?? "group";
  }

  private draw(): void {
    const context = freshContext(this.picture);
    if (!context) return;
    const { scene, heat, selectedItem } = this.state;
    const [width, height] = [this.picture.clientWidth, this.picture.clientHeight];
    const across = Math.min((width - 2 * MARGIN) / scene.bounds.width, MOST_SCALE);
    const down = Math.min((height - 2 * MARGIN) / scene.bounds.height, across * MOST_STRETCH.y);
    this.scale = { x: Math.min(across, down * MOST_STRETCH.x), y: down };
    this.offset = { x: (width - scene.bounds.width * this.scale.x) / 2, y: MARGIN };
    const colors = new Map<string, string>();
    const color = (name: string): string => entry(colors, name, () => themeColor(name));

    context.strokeStyle = color("edge");
    context.lineWidth = 0.6;
    for (const path of scene.edges.flatMap((edge) => edge.paths)) {
      context.beginPath();
      for (const [x, y] of path.map((point) => this.mapped(point))) context.lineTo(x, y);
      context.stroke();
    }
    for (const box of scene.boxes.values()) {
      const value = heat?.values.get(box.item);
      context.fillStyle =
        heat && value !== undefined ? heatColor(value, heat.most) : color(this.colorName(box.item));
      context.globalAlpha = box.item.isOpen ? 0.12 : 1;
      const [x, y, w, h] = this.mapped(box);
      context.fillRect(x, y, Math.max(w, 1), Math.max(h, 1));
    }
    const selected = selectedItem && scene.boxShowing(selectedItem);
    context.globalAlpha = 1;
    context.strokeStyle = color("text");
    context.lineWidth = 1.5;
    if (selected) context.strokeRect(...this.mapped(selected));
    this.moveWindow();
  }
}
