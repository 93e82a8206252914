import { centerOf, contains, type Point, type Rect } from "../layout/geometry";
import { clamp } from "../lists";

const LEAST_SCALE = 0.02;
const MOST_SCALE = 4;
/** Below this, the labels of edges are hard to read. */
const READABLE_SCALE = 0.9;
const MARGIN = 28;

/** Which part of the scene a window shows. */
export class Camera {
  scale = 1;
  /** The point of the scene in the window's top left corner. */
  private origin: Point = { x: 0, y: 0 };
  private readonly listeners: (() => void)[] = [];

  constructor(private readonly window: Element) {}

  onMove(listener: () => void): void {
    this.listeners.push(listener);
  }

  get view(): Rect {
    const { clientWidth, clientHeight } = this.window;
    return { ...this.origin, width: clientWidth / this.scale, height: clientHeight / this.scale };
  }

  get transform(): string {
    return `scale(${this.scale}) translate(${-this.origin.x} ${-this.origin.y})`;
  }

  /** Moves the scene by so many pixels. */
  drag(x: number, y: number): void {
    this.moveTo({ x: this.origin.x - x / this.scale, y: this.origin.y - y / this.scale });
  }

  /** `fixed` is the pixel that stays where it is; by default, the middle one. */
  zoom(factor: number, fixed?: Point): void {
    const { x, y } = fixed ?? { x: this.window.clientWidth / 2, y: this.window.clientHeight / 2 };
    const before = this.scale;
    this.scale = clamp(before * factor, LEAST_SCALE, MOST_SCALE);
    const change = 1 / before - 1 / this.scale;
    this.moveTo({ x: this.origin.x + x * change, y: this.origin.y + y * change });
  }

  centerOn({ x, y }: Point): void {
    const { width, height } = this.view;
    this.moveTo({ x: x - width / 2, y: y - height / 2 });
  }

  fit(area: Rect): void {
    this.scale = clamp(this.scaleFitting(area), LEAST_SCALE, 1.25);
    this.centerOn(centerOf(area));
  }

  /** Shows the whole area if it can be read so, and else its top, around `x`. */
  start(area: Rect, x: number): void {
    if (this.scaleFitting(area) >= READABLE_SCALE) {
      this.fit(area);
      return;
    }
    this.scale = READABLE_SCALE;
    const { width } = this.view;
    const middle = area.width <= width ? centerOf(area).x : x;
    this.moveTo({ x: middle - width / 2, y: area.y - MARGIN });
  }

  /** Moves only if the area is out of sight, or too small to read. */
  reveal(area: Rect): void {
    if (this.scale >= READABLE_SCALE && contains(this.view, area)) return;
    this.scale = Math.max(this.scale, READABLE_SCALE);
    const { x, y } = centerOf(area);
    this.centerOn({ x, y: Math.min(y, area.y + this.view.height / 2 - MARGIN) });
  }

  private scaleFitting(area: Rect): number {
    const { clientWidth, clientHeight } = this.window;
    return Math.min(
      (clientWidth - 2 * MARGIN) / area.width,
      (clientHeight - 2 * MARGIN) / area.height,
    );
  }

  private moveTo(origin: Point): void {
    this.origin = origin;
    for (const listener of this.listeners) listener();
  }
}
