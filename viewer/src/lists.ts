/** The element at an index that must exist. */
export function at<T>(list: readonly T[], index: number): T {
  const element = list.at(index);
  if (element === undefined) throw new RangeError(`there is no element ${index}`);
  return element;
}

export function sum<T>(list: Iterable<T>, value: (element: T) => number): number {
  let total = 0;
  for (const element of list) total += value(element);
  return total;
}

/** The first element with the largest value. */
export function largest<T>(list: Iterable<T>, value: (element: T) => number): T | undefined {
  let best: { element: T; value: number } | undefined;
  for (const element of list) {
    const candidate = { element, value: value(element) };
    if (!best || candidate.value > best.value) best = candidate;
  }
  return best?.element;
}

/** The entry for a key, which is made when it is first wanted. */
export function entry<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

/** Divides a list wherever two neighbours do not belong together. */
export function runsOf<T>(list: readonly T[], belongTogether: (a: T, b: T) => boolean): T[][] {
  const runs: T[][] = [];
  for (const element of list) {
    const run = runs.at(-1);
    if (run && belongTogether(at(run, -1), element)) run.push(element);
    else runs.push([element]);
  }
  return runs;
}

export function unique<T>(list: Iterable<T>): T[] {
  return [...new Set(list)];
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}
