import { nameOf } from "../canvas/shapes";
import { html, setAttributes } from "../dom";
import { counted, formatType } from "../format";
import type { Tensor } from "../model/model";
import type { Item } from "../outline/item";
import type { State } from "../state";

const MOST_RESULTS = 100;

interface Entry {
  target: Item | Tensor;
  name: string;
  kind: string;
  /** In lower case. */
  text: string;
}

function entriesOf({ outline, model }: State): Entry[] {
  const entry = (target: Item | Tensor, name: string, kind: string, terms = ""): Entry => ({
    target,
    name,
    kind,
    text: `${name} ${terms}`.toLowerCase(),
  });
  const items = [...outline.root.walk()].filter((item) => item.parent && !item.tensor);
  return [
    ...items.map((item) => entry(item, nameOf(item), item.node?.op ?? item.kind, item.node?.op)),
    ...model.tensors.map((tensor) => entry(tensor, tensor.name, formatType(tensor))),
  ];
}

/** Finds nodes, operators, groups, tensors and weights, also within closed groups. */
export class Search {
  readonly input = html("input", {
    type: "search",
    placeholder: "Search nodes, operators and tensors",
    role: "combobox",
    "aria-label": "Search",
    "aria-controls": "results",
    autocomplete: "off",
    spellcheck: "false",
  });
  private readonly list = html("ul", { id: "results", role: "listbox", hidden: true });
  readonly element = html("div", { id: "search" }, this.input, html("kbd", {}, "/"), this.list);
  private entries: Entry[] | undefined;
  private results: Entry[] = [];
  private current = 0;

  constructor(
    private readonly state: State,
    private readonly onDone: () => void,
  ) {
    this.input.addEventListener("input", () => this.find());
    this.input.addEventListener("focus", () => this.find());
    this.input.addEventListener("blur", () => this.setShown(false));
    this.input.addEventListener("keydown", (event) => this.press(event));
    // Otherwise the input would lose the focus, and the list vanish before the click.
    this.list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  private setShown(isShown: boolean): void {
    this.list.hidden = !isShown;
    this.input.ariaExpanded = String(isShown);
  }

  /** Every word must occur. Whole names come first. */
  private find(): void {
    const query = this.input.value.trim().toLowerCase();
    this.setShown(query !== "");
    this.results = [];
    if (!query) return;
    const words = query.split(/\s+/);
    this.entries ??= entriesOf(this.state);
    const isExact = ({ name }: Entry): number => Number(name.toLowerCase() === query);
    const found = this.entries
      .filter(({ text }) => words.every((word) => text.includes(word)))
      .sort((a, b) => isExact(b) - isExact(a));
    this.results = found.slice(0, MOST_RESULTS);
    const options = this.results.map((result) => {
      const option = html(
        "li",
        { role: "option" },
        html("span", {}, result.name),
        html("small", {}, result.kind),
      );
      option.addEventListener("click", () => this.choose(result));
      return option;
    });
    const rest =
      found.length > MOST_RESULTS ? `, of which the first ${MOST_RESULTS} are listed` : "";
    this.list.replaceChildren(
      ...options,
      html("li", { class: "count" }, counted(found.length, "result") + rest),
    );
    this.highlight(0);
  }

  private highlight(index: number): void {
    this.current = (index + this.results.length) % this.results.length;
    this.list.querySelectorAll("[role=option]").forEach((option, position) => {
      setAttributes(option, { "aria-selected": String(position === this.current) });
      if (position === this.current) option.scrollIntoView({ block: "nearest" });
    });
  }

  private choose({ target }: Entry): void {
    this.state.goTo(target);
    this.onDone();
  }

  private press(event: KeyboardEvent): void {
    const result = this.results[this.current];
    if (event.isComposing) return;
    if (event.key === "ArrowDown") this.highlight(this.current + 1);
    else if (event.key === "ArrowUp") this.highlight(this.current - 1);
    else if (event.key === "Enter" && result) this.choose(result);
    else if (event.key === "Escape") this.onDone();
    else return;
    event.preventDefault();
  }
}
