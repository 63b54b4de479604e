// The filters, and redrawing everything when one of them changes.

const ROWS = DATA.columns[0].values.map((_, index) => {
  const row = Object.fromEntries(DATA.columns.map(({ name, values }) => [name, values[index]]));
  const cells = (form) => DATA.columns.filter((c) => c.form === form).flatMap((c) => row[c.name]);
  const held = [...new Set(cells("items"))].sort((a, b) => a - b);
  const words = held.flatMap((item) => [DATA.items[item].name, DATA.items[item].label]);
  const text = [...words, ...cells("text"), row.basket ?? ""].join("\n").toLowerCase();
  return { ...row, held, text };
});

function chosenItem() {
  return byId("item").value === "" ? null : Number(byId("item").value);
}

/** Follow an item, or stop following it. */
function choose(item) {
  byId("item").value = item === chosenItem() ? "" : item;
  update();
}

function mostConfidentOfEachItemset(rows) {
  const best = new Map();
  for (const row of rows) {
    const itemset = row.held.join();
    if (!(best.get(itemset)?.confidence >= row.confidence)) best.set(itemset, row);
  }
  return rows.filter((row) => best.get(row.held.join()) === row);
}

function update() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [item, distinct] = [chosenItem(), byId("distinct").checked];
  const rows = (distinct ? mostConfidentOfEachItemset(ROWS) : ROWS).filter(
    (row) => (item === null || row.held.includes(item)) && words.every((w) => row.text.includes(w)),
  );
  const filtered = words.length > 0 || item !== null || distinct;
  byId("clear").hidden = !filtered;
  byId("matches").value = `${whole(rows.length)} of ${whole(ROWS.length)} ${DATA.kind}`;
  showRows(rows);
  if (byId("scatter")) drawScatter(rows);
  if (byId("graph")) drawGraph(rows);
  if (byId("bars")) drawBars(rows);
}

function offerItems() {
  const uses = DATA.items.map(() => 0);
  for (const row of ROWS) for (const item of row.held) uses[item] += 1;
  const options = DATA.items.map(({ name, label }, item) => {
    const code = name === label ? "" : ` · ${label}`;
    return new Option(`${name}${code} (${whole(uses[item])})`, item);
  });
  for (const option of options.sort((a, b) => COLLATOR.compare(a.text, b.text))) {
    byId("item").append(option);
  }
}

offerItems();
update();
for (const id of ["search", "item", "distinct"]) byId(id).addEventListener("input", update);
byId("clear").addEventListener("click", () => {
  byId("search").value = byId("item").value = "";
  byId("distinct").checked = false;
  update();
});
byId("graph")?.on("plotly_clickannotation", ({ annotation }) => choose(Number(annotation.name)));
