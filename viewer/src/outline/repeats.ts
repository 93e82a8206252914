// Finds structure in a long list of items that their names do not give: blocks that repeat, and
// failing those, sections. That also bounds the size of each graph that dagre has to lay out.
import { counted } from "../format";
import { at, largest } from "../lists";
import type { Tensor } from "../model/model";
import { Item } from "./item";

/** A list up to this long is left as it is. */
const MOST_ITEMS_PLAIN = 40;
/** A longer one than this is divided into sections. */
const MOST_ITEMS = 100;
const MOST_SECTIONS = 16;
const ITEMS_PER_SECTION = 50;
const LONGEST_PERIOD = 400;
const FEWEST_ITEMS_REPEATED = 8;

interface Repeat {
  start: number;
  period: number;
  count: number;
}

/** For each index, how many tensors go from the items before it to those from it on. */
function crossingCounts(items: Item[]): number[] {
  const spans = new Map<Tensor, { first: number; last: number }>();
  items.forEach((item, index) => {
    for (const inner of item.walk()) {
      for (const tensor of inner.reads()) {
        const span = spans.get(tensor);
        if (span) span.last = index;
      }
      for (const tensor of inner.writes()) spans.set(tensor, { first: index, last: index });
    }
  });
  const changes = new Array<number>(items.length + 1).fill(0);
  for (const { first, last } of spans.values()) {
    changes[first + 1] = at(changes, first + 1) + 1;
    changes[last + 1] = at(changes, last + 1) - 1;
  }
  let count = 0;
  return changes.map((change) => (count += change));
}

function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
}

/** Every longest stretch in which the signatures recur with some period. */
function findRepeats(items: Item[]): Repeat[] {
  const signatures = items.map((item) => item.signature);
  const crossing = crossingCounts(items);
  const repeats: Repeat[] = [];
  for (let period = 1; period <= Math.min(LONGEST_PERIOD, items.length / 2); ++period) {
    let first = 0;
    for (let end = period; end <= items.length; ++end) {
      if (end < items.length && signatures[end] === signatures[end - period]) continue;
      const count = Math.floor((end - first) / period);
      if (count >= 2 && count * period >= FEWEST_ITEMS_REPEATED) {
        // Where the stretch has room to spare, blocks start at its narrowest place.
        const starts = range(first, end - count * period);
        repeats.push({ start: largest(starts, (i) => -at(crossing, i)) ?? first, period, count });
      }
      first = end - period + 1;
    }
  }
  return repeats;
}

function repeatGroup(items: Item[], { start, period, count }: Repeat): Item {
  const members = items.slice(start, start + period * count);
  if (period <= 2) {
    const titles = members.slice(0, period).map((item) => item.title.replace(/[._]?\d+$/, ""));
    return new Item("group", `${count} × ${titles.join(", ")}`, sectioned(members));
  }
  const blocks = range(1, count).map((number) => {
    const block = members.slice((number - 1) * period, number * period);
    return new Item("group", `block ${number}`, structured(block));
  });
  return new Item("group", `${count} × block`, sectioned(blocks));
}

/** The repeats that cover the most come first. */
function withRepeats(items: Item[]): Item[] {
  const length = ({ period, count }: Repeat): number => period * count;
  const repeats = findRepeats(items).sort((a, b) => length(b) - length(a) || a.period - b.period);
  const slots: (Item | undefined)[] = [...items];
  const isTaken = new Uint8Array(items.length);
  for (const repeat of repeats) {
    const [start, end] = [repeat.start, repeat.start + length(repeat)];
    if (isTaken.subarray(start, end).includes(1)) continue;
    isTaken.fill(1, start, end);
    slots.fill(undefined, start, end)[start] = repeatGroup(items, repeat);
  }
  return slots.filter((item) => item !== undefined);
}

/** Divides a long list into sections of about one size, at narrow places. */
export function sectioned(items: Item[]): Item[] {
  if (items.length <= MOST_ITEMS) return items;
  const count = Math.min(MOST_SECTIONS, Math.ceil(items.length / ITEMS_PER_SECTION));
  const size = items.length / count;
  const leeway = Math.floor(size / 4);
  const crossing = crossingCounts(items);
  const ends = range(1, count - 1).map((number) => {
    const even = Math.round(number * size);
    const merit = (index: number): number => -at(crossing, index) - Math.abs(index - even) / size;
    return largest(range(even - leeway, even + leeway), merit) ?? even;
  });
  return [...ends, items.length].map((end, index) => {
    const members = items.slice(ends[index - 1] ?? 0, end);
    return new Item("group", sectionTitle(members, index), sectioned(members));
  });
}

function sectionTitle(members: Item[], index: number): string {
  const [first, last] = [at(members, 0), at(members, -1)];
  if (first.tensor) return counted(members.length, first.kind);
  return first.node || last.node ? `section ${index + 1}` : `${first.title} – ${last.title}`;
}

export function structured(items: Item[]): Item[] {
  return items.length <= MOST_ITEMS_PLAIN ? items : sectioned(withRepeats(items));
}
