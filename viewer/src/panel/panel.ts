import { type Child, html } from "../dom";
import { Item } from "../outline/item";
import type { State } from "../state";
import { cutDetails } from "./cut";
import { itemDetails, tensorDetails } from "./details";
import { overview } from "./overview";

function contents(state: State): Child[] {
  const { selection } = state;
  if (!selection) return overview(state);
  if (selection instanceof Item) return itemDetails(state, selection);
  return [...cutDetails(state), ...tensorDetails(state, selection)];
}

/** The side panel, which describes whatever is selected. */
export function panel(state: State): HTMLElement {
  const element = html("aside", { id: "panel" });
  let shown = state.selection;
  const update = (): void => {
    element.replaceChildren(html("div", {}, ...contents(state)));
    if (shown !== state.selection) element.scrollTop = 0;
    shown = state.selection;
  };
  state.on("marks", update);
  state.on("scene", update);
  update();
  return element;
}
