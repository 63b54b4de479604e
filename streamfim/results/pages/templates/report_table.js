// The table: sorted by any column, and a page at a time.

const PAGE = 25;
const COLLATOR = new Intl.Collator(undefined, { numeric: true });
const view = { rows: [], shown: PAGE, sort: DATA.ranking, descending: true };

function element(tag, properties, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

function showRows(rows) {
  Object.assign(view, { rows, shown: PAGE });
  drawTable();
}

function sortBy(column) {
  view.descending = view.sort === column.name ? !view.descending : column.form === "number";
  Object.assign(view, { sort: column.name, shown: PAGE });
  drawTable();
}

/** Undefined values come last, either way. */
function sortedRows() {
  const column = DATA.columns.find(({ name }) => name === view.sort);
  if (!column) return view.rows;
  const sign = view.descending ? -1 : 1;
  const key = (row) => (column.form === "items" ? names(row[column.name]) : row[column.name] ?? NaN);
  const compare =
    column.form === "number"
      ? (a, b) => Number.isNaN(a) - Number.isNaN(b) || sign * ((a > b) - (a < b))
      : (a, b) => sign * COLLATOR.compare(a, b);
  const keyed = view.rows.map((row) => [key(row), row]);
  return keyed.sort((a, b) => compare(a[0], b[0])).map(([, row]) => row);
}

function heading(column) {
  const onclick = () => sortBy(column);
  const button = element("button", { onclick, title: column.meaning }, [column.heading]);
  const cell = element("th", { className: `${column.form} ${column.name}` }, [button]);
  if (view.sort === column.name) cell.ariaSort = view.descending ? "descending" : "ascending";
  return cell;
}

function itemButton(item) {
  const { name, label } = DATA.items[item];
  const ariaPressed = String(item === chosenItem());
  const onclick = () => choose(item);
  return element("button", { className: "chip", title: label, ariaPressed, onclick }, [name]);
}

function cell(row, { name, form }) {
  const value = row[name];
  const content = form === "items" ? value.map(itemButton) : [spelt(name, value)];
  if (name === "confidence" && value >= 0) content.unshift(element("meter", { value }));
  return element("td", { className: `${form} ${name}` }, content);
}

function reading(rule) {
  return (
    `To read the first row: of the ${whole(rule.antecedent_count)} baskets with ` +
    `${names(rule.antecedent, " and ")}, ${whole(rule.count)} (${percent(rule.confidence)}) also ` +
    `hold ${names(rule.consequent, " and ")}. That is ${figure(rule.lift)} times the rate among ` +
    "all baskets."
  );
}

function drawTable() {
  const columns = DATA.columns.filter(({ detail }) => !detail || byId("details").checked);
  const rows = sortedRows().slice(0, view.shown);
  const lines = rows.map((row) => element("tr", {}, columns.map((column) => cell(row, column))));
  byId("rows").tHead.replaceChildren(element("tr", {}, columns.map(heading)));
  byId("rows").tBodies[0].replaceChildren(...lines);
  byId("more").hidden = rows.length === view.rows.length;
  byId("reading").textContent = rows[0]?.lift ? reading(rows[0]) : "";
  if (!rows.length) byId("reading").textContent = "Nothing matches these filters.";
}

byId("details").addEventListener("input", drawTable);
byId("more").addEventListener("click", () => {
  view.shown += 4 * PAGE;
  drawTable();
});
