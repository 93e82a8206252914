import type { TensorData } from "./data";
import { at } from "./lists";

function scaled(value: number, step: number, units: string[]): string {
  let unit = 0;
  for (; value >= step && unit + 1 < units.length; ++unit) value /= step;
  return `${value.toFixed(unit === 0 ? 0 : 1)} ${at(units, unit)}`;
}

export function formatBytes(bytes: number): string {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

export function formatFlops(flops: number): string {
  return scaled(flops, 1000, ["FLOPs", "kFLOPs", "MFLOPs", "GFLOPs", "TFLOPs"]);
}

export function formatSeconds(seconds: number): string {
  return scaled(seconds * 1e9, 1000, ["ns", "µs", "ms", "s"]);
}

export function formatShare(part: number, whole: number): string {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.1) return "<0.1%";
  return `${percent.toFixed(percent < 10 || (percent > 99 && percent < 100) ? 1 : 0)}%`;
}

/** Intl would do this too, but takes longer to load than a small model takes to draw. */
export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** Such as "1 node" or "1,200 nodes". */
export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Such as "batch×3×224×224". */
export function formatShape(shape: string[] | undefined): string {
  if (!shape) return "?";
  if (shape.length === 0) return "scalar";
  const needsBrackets = (size: string): boolean => shape.length > 1 && /[-+/]/.test(size);
  return shape.map((size) => (needsBrackets(size) ? `(${size})` : size)).join("×");
}

export function formatType(tensor: TensorData): string {
  return tensor.shape ? `${tensor.type} ${formatShape(tensor.shape)}` : tensor.type;
}

/** Its bytes, and the shape at which they are counted if its own is open. */
export function formatSize({ bytes, sizedShape }: TensorData): string {
  if (bytes === undefined) return "";
  return formatBytes(bytes) + (sizedShape ? ` at ${formatShape(sizedShape)}` : "");
}

/** Leaves out the middle, since names differ at their ends. */
export function shortened(text: string, length: number): string {
  if (text.length <= length) return text;
  const letters = Array.from(text);
  const half = Math.floor((length - 1) / 2);
  if (letters.length <= length) return text;
  return `${letters.slice(0, half).join("")}…${letters.slice(-half).join("")}`;
}
