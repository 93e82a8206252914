import type { Camera } from "../canvas/camera";
import { exportSvg } from "../canvas/export";
import { mainTensor } from "../layout/cards";
import { centerOf, type Point } from "../layout/geometry";
import { largest } from "../lists";
import type { Item } from "../outline/item";
import type { State } from "../state";
import { measuresOf, ZOOM_STEP } from "./toolbar";

const PAN_STEP = 120;

export const KEY_HELP: [keys: string, meaning: string][] = [
  ["/", "Search"],
  ["↑ ↓ ← →", "Select a neighbour; with Shift, pan"],
  ["Enter", "Open or close the group; with Shift, all within it"],
  ["Backspace", "Close the group around the selection"],
  ["E W", "Open all groups, close all"],
  ["C", "Try a cut after the selection"],
  ["N P", "The next or previous fault or difference"],
  ["+ − 0", "Zoom in, zoom out, fit; or scroll with Ctrl"],
  ["H T S", "Heat, theme, save as SVG"],
  ["Esc", "Back to this overview"],
];

const DIRECTIONS: Record<string, Point> = {
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
};

/** The nearest card in a direction. Going sideways counts double. */
function neighbour(state: State, direction: Point): Item | undefined {
  const cards = [...state.scene.boxes.values()].filter((box) => !box.item.isOpen);
  const start = state.selectedItem && state.scene.boxShowing(state.selectedItem);
  if (!start) return cards[0]?.item;
  const from = start.item.isOpen ? { x: centerOf(start).x, y: start.y } : centerOf(start);
  const candidates = cards.flatMap((box) => {
    const [x, y] = [centerOf(box).x - from.x, centerOf(box).y - from.y];
    const ahead = x * direction.x + y * direction.y;
    const aside = Math.abs(x * direction.y + y * direction.x);
    return ahead > 1 ? [{ item: box.item, distance: ahead + 2 * aside }] : [];
  });
  return largest(candidates, ({ distance }) => -distance)?.item;
}

function nextFinding(state: State, step: 1 | -1): Item | undefined {
  const items = [...state.outline.root.walk()];
  if (step < 0) items.reverse();
  const next = items.findIndex((item) => item === state.selection) + 1;
  return [...items.slice(next), ...items.slice(0, next)].find(
    (item) => item.change ?? item.node?.faults.length,
  );
}

/** The largest tensor that leaves an item. */
function resultOf(state: State, item: Item): ReturnType<typeof mainTensor> {
  const hops = item.parent ? state.outline.hopsIn(item.parent) : [];
  return mainTensor(
    hops.filter(({ from }) => from === item).flatMap(({ tensors }) => [...tensors]),
  );
}

function actionsFor(
  state: State,
  camera: Camera,
  search: HTMLInputElement,
  withShift: boolean,
): Record<string, () => void> {
  const item = state.selectedItem;
  const goTo = (target: Item | undefined): void => target && state.goTo(target);
  const arrows = Object.entries(DIRECTIONS).map(([key, way]): [string, () => void] => [
    key,
    () =>
      withShift ? camera.drag(-way.x * PAN_STEP, -way.y * PAN_STEP) : goTo(neighbour(state, way)),
  ]);
  return {
    ...Object.fromEntries(arrows),
    "/": () => search.select(),
    Escape: () => state.select(undefined),
    Enter: () => item && state.toggle(item, withShift),
    Backspace: () => {
      const group = item?.parent;
      if (!group?.parent) return;
      state.select(group);
      state.setOpen([group], false, group);
    },
    e: () => state.setAllOpen(true),
    w: () => state.setAllOpen(false),
    c: () => {
      const tensor = item && resultOf(state, item);
      if (tensor) state.tryCut(tensor);
    },
    n: () => goTo(nextFinding(state, 1)),
    p: () => goTo(nextFinding(state, -1)),
    "+": () => camera.zoom(ZOOM_STEP),
    "=": () => camera.zoom(ZOOM_STEP),
    "-": () => camera.zoom(1 / ZOOM_STEP),
    "0": () => camera.fit(state.scene.bounds),
    h: () => {
      const measures = measuresOf(state);
      state.setHeat(measures[measures.indexOf(state.heat?.measure) + 1]);
    },
    t: () => state.toggleTheme(),
    s: () => exportSvg(state),
  };
}

export function followKeys(state: State, camera: Camera, search: HTMLInputElement): void {
  addEventListener("keydown", (event) => {
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    // The browser's own search would not find what is in closed groups.
    const isFind = (event.ctrlKey || event.metaKey) && event.key === "f";
    const key = isFind ? "/" : event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const activatesControl =
      key === "Enter" && event.target instanceof HTMLElement && event.target !== document.body;
    if (event.target === search || activatesControl || (hasModifier && !isFind)) return;
    const action = actionsFor(state, camera, search, event.shiftKey)[key];
    if (!action) return;
    event.preventDefault();
    if (key === "/") search.focus();
    action();
  });
}
