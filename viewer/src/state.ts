import type { Measure } from "./heat";
import { type Box, Scene } from "./layout/scene";
import { largest, unique } from "./lists";
import { type Cut, cutAt, type Refusal } from "./model/cut";
import type { Model, Tensor } from "./model/model";
import { Item } from "./outline/item";
import { Outline } from "./outline/outline";

export type Selection = Item | Tensor | undefined;

interface Events {
  /** There is a new scene. `anchor` is a box of the old one that should stay where it was. */
  scene: [anchor: Box | undefined];
  /** The selection, the cut, the heat or the theme has changed. */
  marks: [];
  /** The user wants to see this. */
  reveal: [box: Box];
}

export interface Heat {
  measure: Measure;
  values: Map<Item, number>;
  most: number;
}

/** All that the user can change. The parts of the page change it here, and listen to it. */
export class State {
  readonly outline: Outline;
  scene: Scene;
  selection: Selection;
  cutPlaces: Tensor[] = [];
  cut: Cut | Refusal | undefined;
  heat: Heat | undefined;
  private readonly listeners: { [Name in keyof Events]: ((...values: Events[Name]) => void)[] } = {
    scene: [],
    marks: [],
    reveal: [],
  };

  constructor(readonly model: Model) {
    this.outline = new Outline(model);
    this.scene = new Scene(this.outline);
  }

  on<Name extends keyof Events>(name: Name, listener: (...values: Events[Name]) => void): void {
    this.listeners[name].push(listener);
  }

  get selectedItem(): Item | undefined {
    return this.selection instanceof Item ? this.selection : undefined;
  }

  get validCut(): Cut | undefined {
    return this.cut && "stages" in this.cut ? this.cut : undefined;
  }

  select(selection: Selection): void {
    this.selection = selection;
    this.cutPlaces = [];
    this.cut = undefined;
    this.emit("marks");
  }

  /** Selects a tensor, and cuts there. With `keepsOthers` it is added to the cuts, or taken out. */
  tryCut(tensor: Tensor, keepsOthers = false): void {
    const others = keepsOthers ? this.cutPlaces : [];
    const places = others.includes(tensor)
      ? others.filter((other) => other !== tensor)
      : [...others, tensor];
    const { modelWord } = this.model.data;
    this.selection = tensor;
    this.cutPlaces = places;
    this.cut = modelWord && places.length > 0 ? cutAt(this.model, modelWord, places) : undefined;
    this.emit("marks");
  }

  /** Selects something, opens the groups around it, and brings it into view. */
  goTo(target: Item | Tensor): void {
    const item = target instanceof Item ? target : this.itemNear(target);
    const closed = [...(item?.ancestors() ?? [])].filter((group) => !group.isOpen);
    if (closed.length > 0) this.setOpen(closed, true, closed.at(-1));
    if (target instanceof Item) this.select(target);
    else if (target.isWeight) this.select(target);
    else this.tryCut(target);
    const box = item && this.scene.boxShowing(item);
    if (box) this.emit("reveal", box);
  }

  setOpen(items: Iterable<Item>, isOpen: boolean, anchor?: Item): void {
    const box = anchor && this.scene.boxShowing(anchor);
    for (const item of items) if (item.canOpen && item.parent) item.isOpen = isOpen;
    this.scene = new Scene(this.outline);
    this.heat &&= this.measured(this.heat.measure);
    this.emit("scene", box);
  }

  toggle(item: Item, withContents = false): void {
    if (item.canOpen) this.setOpen(withContents ? item.walk() : [item], !item.isOpen, item);
  }

  setAllOpen(isOpen: boolean): void {
    const items = [...this.outline.root.walk()].filter((item) => isOpen || item.kind !== "stage");
    this.setOpen(items, isOpen, this.selectedItem);
  }

  setHeat(measure: Measure | undefined): void {
    this.heat = measure && this.measured(measure);
    this.emit("marks");
  }

  toggleTheme(): void {
    const root = document.documentElement;
    root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
    this.emit("marks");
  }

  /** The stage that all of an item would be in, or is in. */
  stageOf(item: Item): number | undefined {
    if (item.kind === "stage")
      return item.parent?.children.filter(({ kind }) => kind === "stage").indexOf(item);
    const stageOf = this.validCut?.stageOf;
    if (!stageOf) return undefined;
    const stages = unique(item.nodes().flatMap((node) => stageOf.get(node) ?? []));
    return stages.length === 1 ? stages[0] : undefined;
  }

  private itemNear(tensor: Tensor): Item | undefined {
    const [reader] = tensor.readers;
    return this.outline.sourceOf(tensor) ?? (reader && this.outline.itemOf(reader));
  }

  /** The scale is that of the boxes in the scene, so the hottest one in it always stands out. */
  private measured(measure: Measure): Heat {
    const closed = [...this.scene.boxes.keys()].filter((item) => !item.isOpen && !item.tensor);
    const values = new Map(closed.map((item) => [item, measure.of(item)]));
    return { measure, values, most: largest(values.values(), (value) => value) ?? 0 };
  }

  private emit<Name extends keyof Events>(name: Name, ...values: Events[Name]): void {
    for (const listener of this.listeners[name]) listener(...values);
  }
}
