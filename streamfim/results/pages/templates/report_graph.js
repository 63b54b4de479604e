// The graph: antecedents on the left, consequents on the right, and a dot for each rule between.

const LINES = 18;
const SIDES = { antecedent: -1, consequent: 1 };

/** The first rules that each add an item, as many as there are lines for. */
function variedRules(rows) {
  const [chosen, seen] = [[], new Set()];
  const fits = (rules, side) => new Set(rules.flatMap((rule) => rule[side])).size <= LINES;
  for (const rule of rows) {
    const adds = chosen.length < LINES && rule.held.some((item) => !seen.has(item));
    if (adds && Object.keys(SIDES).every((side) => fits([...chosen, rule], side))) {
      chosen.push(rule);
      for (const item of rule.held) seen.add(item);
    }
  }
  return chosen;
}

/** Put each rule after the last that shares an item with it, other than the chosen one. */
function byFamily(rules) {
  const placed = [];
  for (const rule of rules) {
    const shared = (item) => item !== chosenItem() && rule.held.includes(item);
    const after = placed.findLastIndex((other) => other.held.some(shared)) + 1;
    placed.splice(after || placed.length, 0, rule);
  }
  return placed;
}

/** Where each item of a side stands: in the order of its rules, so that few lines cross. */
function itemHeights(rules, side) {
  const places = new Map();
  rules.forEach((rule, place) => {
    for (const item of rule[side]) places.set(item, [...(places.get(item) ?? []), place]);
  });
  const middle = (item) => places.get(item).reduce((a, b) => a + b) / places.get(item).length;
  const items = [...places.keys()].sort((a, b) => middle(a) - middle(b));
  return new Map(items.map((item, place) => [item, (place + 0.5) / items.length]));
}

function link(x, from, to) {
  const path = `M 0,${from} C ${x / 2},${from} ${x / 2},${to} ${x},${to}`;
  return { type: "path", path, layer: "below", line: { color: "#a9bccb", width: 1.3 } };
}

function itemLabel(item, x, y, letters) {
  const chosen = item === chosenItem();
  return {
    name: String(item),
    text: plain(clipped(names([item]), letters)),
    hovertext: plain(names([item])),
    x,
    y,
    xanchor: x > 0 ? "left" : "right",
    xshift: 6 * x,
    showarrow: false,
    font: { size: 11, color: chosen ? "white" : THEME.ink },
    bgcolor: chosen ? THEME.accent : "white",
  };
}

function drawGraph(rows) {
  const rules = byFamily(variedRules(rows));
  const y = rules.map((_, place) => (place + 0.5) / rules.length);
  // The labels get the room that the longest needs, up to three eighths of the width on each side.
  const half = byId("graph").clientWidth / 2 - 8;
  const longest = Math.max(0, ...rules.flatMap(({ held }) => held.map((i) => names([i]).length)));
  const letters = Math.min(longest, Math.floor((0.77 * half - 14) / 7));
  const reach = half / (half - 7 * letters - 14);
  const [traces, shapes, annotations] = [[], [], []];
  for (const [side, x] of Object.entries(SIDES)) {
    const heights = itemHeights(rules, side);
    const links = (rule, place) => rule[side].map((item) => link(x, y[place], heights.get(item)));
    shapes.push(...rules.flatMap(links));
    annotations.push(...[...heights].map(([item, height]) => itemLabel(item, x, height, letters)));
    const ends = [...heights.values()];
    const shape = x > 0 ? { symbol: "triangle-right", size: 9 } : { size: 5 };
    const marker = { ...shape, color: THEME.muted };
    traces.push({ x: ends.map(() => x), y: ends, mode: "markers", marker, hoverinfo: "skip" });
  }
  traces.push(ruleDots(rules, { x: y.map(() => 0), y }, { size: 14, showscale: false }));
  const hidden = { visible: false, fixedrange: true };
  const [xaxis, yaxis] = [{ ...hidden, range: [-reach, reach] }, { ...hidden, range: [1, 0] }];
  draw("graph", traces, { xaxis, yaxis, showlegend: false, shapes, annotations });
}
