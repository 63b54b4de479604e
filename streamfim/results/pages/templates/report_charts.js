// The scatter plot of rules, and the bars of itemsets.

const CROWD = 1500;
const shares = () => ({ tickformat: "~%", autorangeoptions: { clipmin: 0, clipmax: 1.02 } });

function described(rule) {
  const lines = (items) => items.slice(0, 8).map((item) => plain(clipped(names([item]), 60)));
  const side = (items) => lines(items).join("<br>+ ") + (items.length > 8 ? "<br>+ …" : "");
  return (
    `${side(rule.antecedent)}<br><b>→ ${side(rule.consequent)}</b><br>${whole(rule.count)} ` +
    `baskets, confidence ${percent(rule.confidence)}, lift ${figure(rule.lift)}`
  );
}

/** A dot for each rule, coloured by lift on one logarithmic scale for the whole page. */
function ruleDots(rules, place, marker) {
  const lifts = ROWS.map((row) => Math.log(row.lift)).filter(Number.isFinite);
  const cmax = Math.max(...lifts);
  const cmin = Math.min(...lifts, cmax - 0.1);
  const tickvals = [0, 1, 2, 3, 4].map((step) => cmin + ((cmax - cmin) * step) / 4);
  const digits = cmax - cmin > 1 ? 2 : 3;
  const ticktext = tickvals.map((value) => whole(Number(Math.exp(value).toPrecision(digits))));
  const colorscale = [[0, "#f3d98b"], [0.35, "#7cc6a8"], [0.7, "#2585b0"], [1, "#1b2a6b"]];
  const colorbar = { title: { text: "Lift", side: "right" }, thickness: 10, outlinewidth: 0, tickvals, ticktext };
  const color = rules.map((rule) => Math.log(rule.lift));
  const line = { color: "white", width: rules.length > CROWD ? 0 : 0.5 };
  return {
    ...place,
    mode: "markers",
    hoverinfo: "text",
    hovertext: rules.map(described),
    marker: { color, cmin, cmax, colorscale, colorbar, line, ...marker },
  };
}

function drawScatter(rows) {
  const rules = [...rows].sort((a, b) => a.lift - b.lift);
  const place = { x: rules.map((rule) => rule.support), y: rules.map((rule) => rule.confidence) };
  const size = rules.length > CROWD ? 6 : 9;
  draw("scatter", [ruleDots(rules, place, { size, opacity: 0.85 })], {
    xaxis: axis("Support: share of all baskets with both sides", shares()),
    yaxis: axis("Confidence: how often the rule holds", shares()),
  });
}

const BARS = 18;

function drawBars(rows) {
  const first = [...rows].sort((a, b) => b.count - a.count).slice(0, BARS);
  const [x, y] = [first.map((row) => row.support), first.map((_, place) => place)];
  const ticktext = first.map((row) => `${plain(clipped(names(row.items), 70))} `);
  const hovertext = first.map((row) => `${whole(row.count)} baskets`);
  const marker = { color: THEME.accent };
  draw("bars", [{ type: "bar", orientation: "h", x, y, marker, hovertext, hoverinfo: "text" }], {
    xaxis: axis("Support", { tickformat: "~%" }),
    yaxis: axis("", { tickvals: y, ticktext, range: [BARS - 0.5, -0.5], showgrid: false }),
  });
}
