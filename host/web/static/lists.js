// What older phones' arrays lack.

export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** The item with the smallest cost, or undefined when there is none. */
export function least(items, costOf) {
  let [best, bestCost] = [undefined, Infinity];
  for (const item of items) {
    const cost = costOf(item);
    if (cost < bestCost) [best, bestCost] = [item, cost];
  }
  return best;
}
