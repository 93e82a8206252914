// What each item says, and how much room that takes.
import { counted, formatFlops, formatShape, formatType, shortened } from "../format";
import { entry, largest } from "../lists";
import { holdsSizes, type Node, type Tensor, weightBehind } from "../model/model";
import type { Item } from "../outline/item";
import type { Size } from "./geometry";

export const FONT_FAMILY = 'Inter, system-ui, "Segoe UI", Roboto, sans-serif';
export const HEADER_HEIGHT = 26;
export const ROW_HEIGHT = 16;
export const PADDING = 10;
export const TOGGLE_WIDTH = 20;
export const LABEL_HEIGHT = 14;
/** The same as in styles/graph.css. */
const FONTS = { title: "600 12.5px", small: "10.5px" };
const MOST_ROWS = 6;
const MOST_LETTERS = 40;

export interface Row {
  role: string;
  text: string;
  weight?: Tensor;
}

export interface Card extends Size {
  title: string;
  /** It follows the title, in smaller letters. */
  note: string;
  rows: Row[];
}

const ruler = document.createElement("canvas").getContext("2d");
const widths = new Map<string, number>();

export function textWidth(text: string, font: keyof typeof FONTS): number {
  return entry(widths, font + text, () => {
    if (!ruler) return text.length * 8;
    ruler.font = `${FONTS[font]} ${FONT_FAMILY}`;
    return Math.ceil(ruler.measureText(text).width);
  });
}

/** The few attributes that one wants to see without asking, such as "3×3 /2". */
function noteOf(node: Node): string {
  const attributes = new Map(node.attributes);
  const sizes = (name: string): string[] => attributes.get(name)?.match(/\d+/g) ?? [];
  if (attributes.has("kernel_shape")) {
    const [strides, [groups = "1"]] = [sizes("strides"), sizes("group")];
    const stride = new Set(strides).size === 1 ? (strides[0] ?? "1") : strides.join("×");
    const parts = [sizes("kernel_shape").join("×")];
    if (stride !== "1" && stride !== "") parts.push(`/${stride}`);
    if (groups !== "1") parts.push(`g${groups}`);
    return parts.join(" ");
  }
  if (node.op === "Cast") return node.outputs[0]?.type ?? "";
  if (node.op === "Transpose") return sizes("perm").join(" ");
  return (attributes.get("equation") ?? attributes.get("mode") ?? "").replaceAll('"', "");
}

function weightRows(node: Node): Row[] {
  const rows = node.inputs.flatMap(({ role, tensor }): Row[] => {
    const weight = weightBehind(tensor);
    if (!weight) return [];
    const type = weight.type === "float32" ? "" : ` ${weight.type}`;
    const text =
      weight.value === undefined ? formatShape(weight.shape) + type : `= ${weight.value}`;
    return [{ role: shortened(role, 16), text: shortened(text, MOST_LETTERS), weight }];
  });
  if (rows.length <= MOST_ROWS) return rows;
  return [
    ...rows.slice(0, MOST_ROWS - 1),
    { role: `${rows.length - MOST_ROWS + 1} more`, text: "" },
  ];
}

function contentOf(item: Item): Pick<Card, "note" | "rows"> {
  if (item.tensor) return { note: formatType(item.tensor), rows: [] };
  const { nodes, flops } = item.totals;
  const size = {
    role: nodes > 0 ? counted(nodes, "node") : "",
    text: flops > 0 ? formatFlops(flops) : "",
  };
  if (item.isOpen) return { note: item.kind === "stage" ? size.text : "", rows: [] };
  if (item.node && !item.canOpen) return { note: noteOf(item.node), rows: weightRows(item.node) };
  return { note: "", rows: [size] };
}

/** For an open item, it is the heading of the frame. */
export function cardOf(item: Item): Card {
  const { rows, ...content } = contentOf(item);
  const [title, note] = [
    shortened(item.title, MOST_LETTERS),
    shortened(content.note, MOST_LETTERS),
  ];
  const heading =
    textWidth(title, "title") +
    (note ? textWidth(note, "small") + PADDING : 0) +
    (item.canOpen ? TOGGLE_WIDTH : 0);
  const lines = rows.map(
    (row) => textWidth(row.role, "small") + textWidth(row.text, "small") + PADDING,
  );
  const width = Math.max(item.canOpen && !item.isOpen ? 140 : 30, heading, ...lines) + 2 * PADDING;
  const height = HEADER_HEIGHT + (rows.length > 0 ? rows.length * ROW_HEIGHT + 5 : 0);
  return { title, note, rows, width, height };
}

/** The tensor that an edge is named after, if it carries several. */
export function mainTensor(tensors: Iterable<Tensor>): Tensor | undefined {
  return largest(tensors, (tensor) => tensor.bytes ?? 0);
}

export function edgeLabel(tensors: Tensor[]): string {
  const main = mainTensor(tensors);
  if (!main) return "";
  const text = holdsSizes(main) ? (main.value ?? "") : main.shape ? formatShape(main.shape) : "";
  return shortened(text, MOST_LETTERS) + (tensors.length > 1 ? ` +${tensors.length - 1}` : "");
}
