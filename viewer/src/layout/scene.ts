import type { Item } from "../outline/item";
import type { Outline } from "../outline/outline";
import type { Card } from "./cards";
import { type Frame, layOutFrame, type Link } from "./frame";
import { boundsOf, grown, moved, type Point, type Rect } from "./geometry";

export interface Box extends Rect {
  item: Item;
  card: Card;
}

export interface Edge extends Link {
  bounds: Rect;
}

/** All that is to be seen with the groups open as they are, in one system of coordinates. */
export class Scene {
  /** Outer ones first. The root has none. */
  readonly boxes = new Map<Item, Box>();
  readonly edges: Edge[] = [];
  readonly bounds: Rect;

  constructor(outline: Outline) {
    const root = layOutFrame(outline, outline.root);
    this.bounds = { x: 0, y: 0, width: root.width, height: root.height };
    this.addContents(root, this.bounds);
  }

  /** The item's own, or that of the closed group which hides it. */
  boxShowing(item: Item): Box | undefined {
    return this.boxes.get(item) ?? (item.parent && this.boxShowing(item.parent));
  }

  private addContents(frame: Frame, origin: Point): void {
    for (const link of frame.links) {
      const paths = link.paths.map((path) => path.map((point) => moved(point, origin)));
      const label = link.label && moved(link.label, origin);
      this.edges.push({ ...link, paths, label, bounds: grown(boundsOf(paths.flat()), 100) });
    }
    for (const child of frame.children) {
      const { item, card, width, height } = child.frame;
      const box = { x: origin.x + child.x, y: origin.y + child.y, width, height, item, card };
      this.boxes.set(item, box);
      this.addContents(child.frame, box);
    }
  }
}
