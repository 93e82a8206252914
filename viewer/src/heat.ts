import { formatBytes, formatFlops, formatSeconds } from "./format";
import { at } from "./lists";
import { weightBytesOf } from "./model/model";
import type { Item } from "./outline/item";

/** Something by which boxes can be coloured. */
export interface Measure {
  name: string;
  explanation: string;
  of(item: Item): number;
  format(value: number): string;
}

export const FLOPS: Measure = {
  name: "FLOPs",
  explanation: "Floating-point operations",
  of: (item) => item.totals.flops,
  format: formatFlops,
};

export const MEMORY: Measure = {
  name: "Memory",
  explanation: "Weights, and the largest result",
  of: (item) => weightBytesOf(item.nodes()) + item.totals.resultBytes,
  format: formatBytes,
};

export const TIME: Measure = {
  name: "Time",
  explanation: "Measured time in a run",
  of: (item) => item.totals.seconds,
  format: formatSeconds,
};

/** From cold to hot. White text can be read on each. */
export const HEAT_COLORS = [
  [112, 125, 148],
  [116, 88, 176],
  [180, 62, 134],
  [214, 52, 62],
  [226, 96, 8],
];

/** The square root keeps the many small layers apart. */
export function heatColor(value: number, most: number): string {
  const place = Math.sqrt(most > 0 ? value / most : 0) * (HEAT_COLORS.length - 1);
  const [below, above] = [at(HEAT_COLORS, Math.floor(place)), at(HEAT_COLORS, Math.ceil(place))];
  const mixed = below.map((part, index) =>
    Math.round(part + (at(above, index) - part) * (place % 1)),
  );
  return `rgb(${mixed.join()})`;
}
