import type { Point } from "../layout/geometry";
import { clamp } from "../lists";
import type { Camera } from "./camera";

/** A press that moves fewer pixels than this is a click. */
const DRAG_THRESHOLD = 4;
const PIXELS_PER_LINE = 20;

/** Dragging and scrolling pan. Pinching, and scrolling with Ctrl, zoom. */
export function followGestures(
  surface: SVGSVGElement,
  camera: Camera,
  onClick: (event: MouseEvent) => void,
): void {
  const pointers = new Map<number, Point>();
  let isDragging = false;
  const pointOf = (event: MouseEvent): Point => {
    const { left, top } = surface.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  };
  const distance = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.y - b.y);

  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    if (event.isPrimary) pointers.clear();
    isDragging = pointers.size > 0;
    pointers.set(event.pointerId, pointOf(event));
  });
  surface.addEventListener("pointermove", (event) => {
    const [last, now] = [pointers.get(event.pointerId), pointOf(event)];
    if (!last || (!isDragging && distance(last, now) < DRAG_THRESHOLD)) return;
    isDragging = true;
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, now);
    const other = [...pointers.values()].find((point) => point !== now);
    if (other) camera.zoom(distance(now, other) / Math.max(1, distance(last, other)), other);
    else camera.drag(now.x - last.x, now.y - last.y);
  });
  for (const type of ["pointerup", "pointercancel", "pointerleave"] as const) {
    surface.addEventListener(type, (event) => pointers.delete(event.pointerId));
  }
  surface.addEventListener("click", (event) => {
    if (!isDragging) onClick(event);
  });
  surface.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
      const [x, y] = [event.deltaX * unit, event.deltaY * unit];
      if (event.ctrlKey || event.metaKey)
        camera.zoom(Math.exp(-clamp(y, -25, 25) / 100), pointOf(event));
      else camera.drag(-x, -y);
    },
    { passive: false },
  );
}
