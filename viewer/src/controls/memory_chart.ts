import { STAGE_COLORS } from "../canvas/marks";
import { freshContext, html, themeColor } from "../dom";
import { formatBytes } from "../format";
import { at, clamp, entry, largest } from "../lists";
import { liveBytes } from "../model/live_memory";
import { labelOf, type Node } from "../model/model";
import type { Item } from "../outline/item";
import type { State } from "../state";

/** The memory that is alive at each node, from the first to the last. */
export class MemoryChart {
  private readonly picture = html("canvas");
  private readonly reading = html("span", { class: "reading" });
  readonly element = html(
    "figure",
    { id: "memory" },
    html(
      "figcaption",
      { title: "Tensors without weights, in the file's order and before any fusion" },
      html("b", {}, "Live memory"),
      this.reading,
    ),
    this.picture,
  );
  private readonly bytes: number[];
  private readonly peak: number;
  private readonly stageOf = new Map<Node, number>();
  private pointed: number | undefined;

  constructor(private readonly state: State) {
    const { model } = state;
    this.bytes = liveBytes(model);
    this.peak = largest(this.bytes.keys(), (step) => at(this.bytes, step)) ?? 0;
    this.element.hidden = !this.bytes[this.peak];
    if (this.element.hidden) return;
    if (model.stages.length > 1) {
      model.stages.forEach(({ nodes }, stage) =>
        nodes.forEach((node) => this.stageOf.set(node, stage)),
      );
    }
    state.on("marks", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.picture);
    this.picture.addEventListener("pointermove", (event) => this.point(this.stepAt(event)));
    this.picture.addEventListener("pointerleave", () => this.point(undefined));
    this.picture.addEventListener("click", (event) => {
      const item = state.outline.itemOf(at(model.sequence, this.stepAt(event)));
      if (item) state.goTo(item);
    });
  }

  /** Of the steps that share a column of pixels, the one at which the most is alive. */
  private stepInColumn(x: number): number {
    const last = this.bytes.length - 1;
    const step = (column: number): number =>
      clamp(Math.floor((column * this.bytes.length) / this.picture.clientWidth), 0, last);
    let best = step(x);
    for (let other = best; other < step(x + 1); ++other) {
      if (at(this.bytes, other) > at(this.bytes, best)) best = other;
    }
    return best;
  }

  private stepAt(event: MouseEvent): number {
    return this.stepInColumn(Math.floor(event.offsetX));
  }

  private point(step: number | undefined): void {
    this.pointed = step;
    this.draw();
  }

  private draw(): void {
    const { model, outline, validCut, selectedItem } = this.state;
    const shown = this.pointed ?? this.peak;
    const figure = formatBytes(at(this.bytes, shown));
    this.reading.textContent = `${shown === this.peak ? "peak " : ""}${figure} at ${labelOf(at(model.sequence, shown))}`;

    const context = freshContext(this.picture);
    if (!context) return;
    const { clientWidth: width, clientHeight: height } = this.picture;
    const selected = new Set<Item | undefined>(selectedItem?.walk());
    const colors = new Map<string, string>();
    let stage: number | undefined;
    for (let x = 0; x < width; ++x) {
      const step = this.stepInColumn(x);
      const node = at(model.sequence, step);
      stage = (validCut?.stageOf ?? this.stageOf).get(node) ?? stage;
      const plain = stage === undefined ? "chart" : `stage-${stage % STAGE_COLORS}`;
      const name = step === this.pointed || selected.has(outline.itemOf(node)) ? "accent" : plain;
      const bar = (at(this.bytes, step) / at(this.bytes, this.peak)) * (height - 2);
      context.fillStyle = entry(colors, name, () => themeColor(name));
      context.globalAlpha = name === "accent" ? 0.9 : 0.4;
      context.fillRect(x, height - bar, 1, bar);
      context.globalAlpha = 1;
      context.fillRect(x, height - bar - 1, 1, 1.5);
    }
  }
}
